"""Starting the skill's script: a fork of the guest, under further locks."""

import math
import mmap
import os
import resource
import signal
from contextlib import suppress
from typing import Any, NoReturn

from . import kernel, python, seccomp
from .files import IN, OUT, SCRATCH, SKILL

MAX_DESCRIPTORS = 1024
CANNOT_START = 126


class Script:
    """`setup` and `job` are the SETUP and START frames."""

    def __init__(self, setup: dict[str, Any], job: dict[str, Any], landlock: int | None, port: int) -> None:
        self._setup, self._job, self._landlock, self._port = setup, job, landlock, port
        self._memory_flag = mmap.mmap(-1, 1)  # Shared with the fork.
        self.stdout, stdout = os.pipe()
        self.stderr, stderr = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            self._run(stderr if job["test"] else stdout, stderr)
        os.close(stdout)
        os.close(stderr)

    @property
    def out_of_memory(self) -> bool:
        return bool(self._memory_flag[0])

    def note_out_of_memory(self) -> None:
        self._memory_flag[0] = 1

    def _run(self, stdout: int, stderr: int) -> NoReturn:
        status = CANNOT_START
        try:
            for number, descriptor in enumerate((os.open(os.devnull, os.O_RDONLY), stdout, stderr)):
                os.dup2(descriptor, number)
            self._lock_in()
            job = self._job
            if job["language"] == "typescript":
                self._become_bun()
            status = python.run(job["test"], job["argv"], self._environment(), self.note_out_of_memory)
        except BaseException:
            python.report_crash()
        finally:
            os._exit(status)

    def _lock_in(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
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
            kernel.enter_landlock(ruleset)
            os.close(ruleset)

    def _apply_limits(self) -> None:
        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: MAX_DESCRIPTORS}
        if tasks := self._setup.get("tasks"):
            limits[resource.RLIMIT_NPROC] = tasks
        # Bun reserves gigabytes that it never touches, so only the guest's watch can bound it.
        if (memory := self._setup.get("memory_bytes")) and self._job["language"] == "python":
            limits[resource.RLIMIT_DATA] = memory
        for name, value in limits.items():
            ceiling = resource.getrlimit(name)[1]
            lowest = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
            resource.setrlimit(name, (lowest, lowest))
        if cpus := self._setup.get("cpus"):
            cores = sorted(os.sched_getaffinity(0))
            current = kernel.call("sched_getcpu")
            cores.sort(key=lambda core: core < current)
            os.sched_setaffinity(0, cores[: math.ceil(cpus)])
            seccomp.install(seccomp.fixed_cores())

    def _environment(self) -> dict[str, str]:
        return {
            **self._job["environment"],
            **self._setup["environment"],
            "HOME": SCRATCH,
            "GSTACK_PORT": str(self._port),
            "GSTACK_SKILL_TOKEN": self._job["token"],
            "SKILLCELL_OUT": OUT,
            "SKILLCELL_IN": IN,
        }

    def _become_bun(self) -> NoReturn:
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        action = ["test", "./script.test.ts"] if self._job["test"] else ["--no-install", "./script.ts"]
        os.execvpe("bun", ["bun", *action, *self._job["argv"]], self._environment())
