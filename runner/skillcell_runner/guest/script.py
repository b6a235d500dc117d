"""Starting the skill's script: a fork of the guest, under further locks."""

import json
import marshal
import math
import mmap
import os
import resource
import signal
import socket
from contextlib import suppress
from typing import Any, NoReturn

from . import bun, kernel, python, seccomp
from .files import IN, OUT, SCRATCH, SKILL
from .frames import CHUNK_BYTES
from .landlock import enter_landlock

MAX_DESCRIPTORS = 1024
CANNOT_START = 126


class Script:
    """Forks and locks itself in ahead of the job, so that a run waits for neither."""

    def __init__(self, setup: dict[str, Any], landlock: int | None, port: int) -> None:
        self._setup, self._landlock, self._port = setup, landlock, port
        self._memory_flag = mmap.mmap(-1, 1)  # Shared with the fork.
        self.stdout, stdout = os.pipe()
        self.stderr, stderr = os.pipe()
        self._link, link = socket.socketpair()
        self.pid = os.fork()
        if self.pid == 0:
            self._link.close()
            self._run(link.detach(), stdout, stderr)
        for descriptor in (link.detach(), stdout, stderr):
            os.close(descriptor)
        if not self._link.recv(1):
            os.waitpid(self.pid, 0)
            raise OSError(f"the script cannot be locked in: {os.read(self.stderr, 4096).decode()}")

    def start(self, job: dict[str, Any]) -> None:
        with self._link:
            self._link.sendall(marshal.dumps(job))

    def dismiss(self) -> None:
        os.kill(self.pid, signal.SIGKILL)

    @property
    def out_of_memory(self) -> bool:
        return bool(self._memory_flag[0])

    def note_out_of_memory(self) -> None:
        self._memory_flag[0] = 1

    def _run(self, link: int, stdout: int, stderr: int) -> NoReturn:
        status = CANNOT_START
        try:
            for number, descriptor in enumerate((link, stdout, stderr)):
                os.dup2(descriptor, number)
            self._lock_in()
            status = self._await_job()
        except BaseException:
            python.report_crash()
        finally:
            os._exit(status)

    def _await_job(self) -> int:
        python.compile_ahead(self._setup["expected"])
        with suppress(OSError):
            python.rehearse()
        os.write(0, b".")
        job = marshal.loads(b"".join(iter(lambda: os.read(0, CHUNK_BYTES), b"")))
        _empty_stdin()
        if job["test"]:
            os.dup2(2, 1)
        if job["language"] == "typescript":
            bun.run(job["test"], job["argv"], self._environment(job))
        # Only for Python: Bun reserves gigabytes that it never touches, so the guest's watch bounds it.
        if memory := self._setup.get("memory_bytes"):
            _limit(resource.RLIMIT_DATA, memory)
        return python.run(job["test"], job["argv"], self._environment(job), self.note_out_of_memory)

    def _lock_in(self) -> None:
        os.setsid()
        os.chdir(SKILL)
        ruleset = self._landlock
        highest = max(map(int, os.listdir("/proc/self/fd")))
        for descriptor in range(3, highest + 1):
            if descriptor != ruleset:
                with suppress(OSError):
                    os.close(descriptor)
        # Only now that it holds nothing of the guest's may the script look at itself in /proc.
        kernel.set_dumpable(True)
        with suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")  # At the memory limit the script dies, and the guest lives to say so.
        self._apply_limits()
        if ruleset is None:
            seccomp.install(seccomp.fixed_modes())
        else:
            enter_landlock(ruleset)
            os.close(ruleset)

    def _apply_limits(self) -> None:
        _limit(resource.RLIMIT_CORE, 0)
        _limit(resource.RLIMIT_NOFILE, MAX_DESCRIPTORS)
        if tasks := self._setup.get("tasks"):
            _limit(resource.RLIMIT_NPROC, tasks)
        if cpus := self._setup.get("cpus"):
            cores = sorted(os.sched_getaffinity(0))
            current = kernel.call("sched_getcpu")
            cores.sort(key=lambda core: core < current)
            os.sched_setaffinity(0, cores[: math.ceil(cpus)])
            seccomp.install(seccomp.fixed_cores())

    def _environment(self, job: dict[str, Any]) -> dict[str, str]:
        return {
            **job["environment"],
            **self._setup["environment"],
            "HOME": SCRATCH,
            "GSTACK_PORT": str(self._port),
            "GSTACK_SKILL_TOKEN": job["token"],
            "SKILLCELL_OUT": OUT,
            "SKILLCELL_IN": IN,
        }


class WaitingBun(Script):
    """A fork that becomes Bun ahead of the job too, since Bun's start is most of a short run."""

    def start(self, job: dict[str, Any]) -> None:
        with self._link:
            start = {"argv": job["argv"], "environment": self._environment(job)}
            self._link.sendall(json.dumps(start).encode())

    def _await_job(self) -> int:
        os.dup2(0, bun.LINK)
        _empty_stdin()
        bun.wait_for_job(self._environment({"environment": {}, "token": ""}))


def _empty_stdin() -> None:
    empty = os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)


def _limit(name: int, value: int) -> None:
    ceiling = resource.getrlimit(name)[1]
    lowest = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(name, (lowest, lowest))
