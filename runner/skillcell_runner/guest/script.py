"""Starting the skill's script: a fork of the guest, under further locks."""

import json
import marshal
import mmap
import os
import signal
import socket
from contextlib import suppress
from typing import Any, NoReturn

from . import bun, lockdown, python
from .files import IN, OUT, SCRATCH, SKILL
from .frames import CHUNK_BYTES
from .landlock import confine_writes

CANNOT_START = 126


class Script:
    def __init__(self, setup: dict[str, Any], landlock: int | None, port: int) -> None:
        self._setup, self._landlock, self._port = setup, landlock, port
        self._memory_flag = mmap.mmap(-1, mmap.PAGESIZE)  # Shared with the fork.

    def prepare(self) -> None:
        """Fork and lock in ahead of the job, so that a run waits for neither."""
        self.stdout, stdout = os.pipe()
        self.stderr, stderr = os.pipe()
        self._link, link = socket.socketpair()
        self.pid = self._fork(link.fileno(), stdout, stderr)
        for descriptor in (link.detach(), stdout, stderr):
            os.close(descriptor)
        if not self._link.recv(1):
            os.waitpid(self.pid, 0)
            raise OSError(f"the script's limits could not be applied: {os.read(self.stderr, 4096).decode()}")

    def start(self, job: dict[str, Any]) -> None:
        with self._link:
            self._link.sendall(marshal.dumps(job))

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)

    def forget(self) -> None:
        """Later forks would share its flag's page, and could leave words there for each other."""
        self._memory_flag.close()

    @property
    def out_of_memory(self) -> bool:
        return bool(self._memory_flag[0])

    def note_out_of_memory(self) -> None:
        self._memory_flag[0] = 1

    def _fork(self, link: int, stdout: int, stderr: int) -> int:
        if (pid := os.fork()) == 0:
            self._run(link, stdout, stderr)
        return pid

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

    def _warm_up(self) -> None:
        with suppress(OSError):
            python.warm_up()

    def _await_job(self) -> int:
        self._warm_up()
        os.write(0, b".")
        job = marshal.loads(b"".join(iter(lambda: os.read(0, CHUNK_BYTES), b"")))
        _empty_stdin()
        if job["test"]:
            os.dup2(2, 1)
        if job["language"] == "typescript":
            bun.run(job["test"], job["argv"], self._environment(job))
        lockdown.limit_python_memory(self._setup)
        return python.run(job["test"], job["argv"], self._environment(job), self.note_out_of_memory)

    def _lock_in(self) -> None:
        os.chdir(SKILL)
        lockdown.lock_script(self._setup, keep=self._landlock)
        with suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")  # At the memory limit the script dies, and the guest lives to say so.
        confine_writes(self._landlock)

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
