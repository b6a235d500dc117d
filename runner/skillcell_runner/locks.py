"""Which locks are in force, as measured by a probe inside a real cell."""

import asyncio
import json
import math
import socket
import tempfile
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from skillcell_runner.backend import BOOT_SECONDS, MIB, Backend, CellLimits
from skillcell_runner.backends import stderr_suffix
from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.execution import CellFiles, HttpReply, HttpRequest, Job, execute

OWN_VARIABLES = {
    "PATH", "HOME", "GSTACK_PORT", "GSTACK_SKILL_TOKEN", "SKILLCELL_OUT", "SKILLCELL_IN", "LD_LIBRARY_PATH",
}  # fmt: skip


@dataclass(frozen=True)
class Lock:
    name: str
    in_force: bool
    detail: str


async def probe_locks(backend: Backend) -> list[Lock]:
    probe = {"script.py": files("skillcell_runner").joinpath("lock_probe.py").read_bytes()}
    host = _Log()
    with tempfile.NamedTemporaryFile() as canary, socket.create_server(("127.0.0.1", 0)) as listener:
        argv = [canary.name, *map(str, backend.canary or listener.getsockname())]
        cell = await backend.start()
        try:
            async with asyncio.timeout(BOOT_SECONDS):
                finished = await execute(cell, Job(probe, {}, "python", False, argv, {}, "", MIB, 0), host)
        except TimeoutError:
            raise SandboxUnavailable("The probe of the cell's locks timed out.", "Try again.") from None
        finally:
            await cell.destroy()
    if finished.status != 0:
        raise SandboxUnavailable(f"The probe of the cell's locks failed{stderr_suffix(host.log)}.")
    return judge(json.loads(finished.stdout), backend.limits)


def judge(found: dict[str, Any], limits: CellLimits) -> list[Lock]:
    def within(name: str, limit: float) -> bool:
        return found[name] is not None and found[name] <= limit

    def limit_lock(name: str, amount: str, by_group: bool, by_guest: bool, means: str) -> Lock:
        if by_group or by_guest:
            return Lock(name, True, f"{amount}, by {'a control group' if by_group else means}")
        return Lock(name, False, f"the cell shows no limit of {amount}")

    unexpected = sorted(set(found["variables"]) - OWN_VARIABLES)
    folder_guard = "Landlock" if found["landlock"] else "file modes and seccomp (no Landlock here)"
    return [
        Lock("no network", not found["network"], "tried a listener outside the cell"),
        Lock("read-only root", found["root_read_only"], "by its mount"),
        Lock("read-only skill folder", not found["skill_writable"], f"by {folder_guard}"),
        Lock(
            "capped scratch",
            within("scratch_bytes", limits.scratch_bytes + MIB),  # Rounded up to whole pages.
            f"{found['scratch_bytes'] // MIB} MiB",
        ),
        Lock("not root", found["user"] != 0, f"user {found['user']}"),
        Lock("no capabilities", not found["capabilities"], "permitted, effective and bounding sets"),
        Lock("no new privileges", found["no_new_privileges"], "set-user-ID programs gain nothing"),
        Lock("seccomp", found["seccomp"], "tried to make a user namespace"),
        limit_lock(
            "memory limit",
            f"{limits.memory_bytes // MIB} MiB",
            within("group_memory", limits.memory_bytes),
            within("process_memory", limits.memory_bytes),
            "an rlimit per process and the guest's watch on their sum",
        ),
        limit_lock(
            "CPU limit",
            f"{limits.cpus:g} CPU",
            within("cpu_quota", limits.cpus + 0.001),
            within("cores", math.ceil(limits.cpus)),
            "binding the script to whole cores",
        ),
        limit_lock(
            "task limit",
            f"{limits.tasks} tasks",
            within("group_tasks", limits.tasks),
            within("user_tasks", limits.tasks),
            "an rlimit",
        ),
        Lock("no host files", not found["host_file"], "looked for a file of the host's"),
        Lock("no host variables", not unexpected, ", ".join(unexpected) or "only the cell's own"),
        Lock("guest out of reach", not found["guest"], "tried its stream and its memory"),
    ]


class _Log:
    log = b""

    async def request(self, request: HttpRequest, files: CellFiles) -> HttpReply:
        return HttpReply(404, "text/plain", b"The probe has no browser.")

    async def stderr(self, data: bytes) -> None:
        self.log += data
