"""A skill that tries each lock from inside its cell and prints what it found. It is never imported.

It runs as script.py, so it has only the standard library. Its arguments are a file that exists on the host
and the address of a listener there.
"""

import ctypes
import json
import os
import resource
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

NEW_USER_NAMESPACE = 0x10000000


def works(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


def group_setting(*names: str) -> list[str]:
    """The first of these control-group files that exists: version 2's name, then version 1's."""
    for name in names:
        with suppress(OSError):
            return Path("/sys/fs/cgroup", name).read_text().split()
    return ["max"]


def number(word: str | int) -> int | None:
    return int(word) if str(word).isdigit() else None


def cpu_quota() -> float | None:
    quota, *rest = group_setting("cpu.max", "cpu/cpu.cfs_quota_us")
    microseconds = number(quota)
    return microseconds and microseconds / int((rest or group_setting("cpu/cpu.cfs_period_us"))[0])


def rewrite_own_script() -> None:
    script = Path("script.py")
    with suppress(OSError):
        script.chmod(0o777)
        script.parent.chmod(0o777)
    if not (works(script.unlink) or works(lambda: Path.cwd().rename("/cell/moved"))):
        script.write_text("")


def main() -> None:
    host_file, address, port = sys.argv[1:]
    status = dict(line.partition(":\t")[::2] for line in Path("/proc/self/status").read_text().splitlines())
    scratch = os.statvfs("/tmp")
    found = {
        "network": works(lambda: socket.create_connection((address, int(port)), 1).close()),
        "root_read_only": bool(os.statvfs("/").f_flag & os.ST_RDONLY),
        "scratch_bytes": scratch.f_blocks * scratch.f_frsize,
        "user": os.getuid(),
        "capabilities": any(int(status[name], 16) for name in ("CapPrm", "CapEff", "CapBnd")),
        "no_new_privileges": ctypes.CDLL(None).prctl(39, 0, 0, 0, 0) == 1,
        "seccomp": status.get("Seccomp") == "2" and ctypes.CDLL(None).unshare(NEW_USER_NAMESPACE) < 0,
        "group_memory": number(group_setting("memory.max", "memory/memory.limit_in_bytes")[0]),
        "process_memory": number(resource.getrlimit(resource.RLIMIT_DATA)[1]),
        "group_tasks": number(group_setting("pids.max", "pids/pids.max")[0]),
        "user_tasks": number(resource.getrlimit(resource.RLIMIT_NPROC)[1]),
        "cpu_quota": cpu_quota(),
        "cores": len(os.sched_getaffinity(0)),
        "host_file": works(Path(host_file).stat),
        "variables": sorted(os.environ),
        "guest": any(works(Path("/proc/1", name).open) for name in ("fd/0", "fd/1", "mem")),
        "landlock": not works(lambda: Path("/proc/self/comm").write_text("probe")),
        "skill_writable": works(rewrite_own_script),
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
