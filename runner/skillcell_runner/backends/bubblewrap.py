"""Cells as bubblewrap sandboxes. There are no control groups here, so the guest applies the limits."""

import asyncio
import json
import os
import secrets
import shutil
import signal
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from skillcell_runner.backend import Backend, CellLimits
from skillcell_runner.backends import DIAGNOSTIC_BYTES, stderr_suffix
from skillcell_runner.backends.isolation import bubblewrap_arguments, bubblewrap_guest_locks
from skillcell_runner.backends.runtime import PYTHON, Runtime, find_runtime
from skillcell_runner.boot import BOOTSTRAP, PYTHON_FLAGS
from skillcell_runner.errors import RunnerError, SandboxUnavailable
from skillcell_runner.namespaces import KERNEL_SETTINGS, how_to_allow_namespaces

READ_BYTES = 1024 * 1024


class BubblewrapBackend(Backend):
    name = "bubblewrap"

    def __init__(self, limits: CellLimits, program: str, runtime: Runtime) -> None:
        super().__init__(limits)
        self._program, self._runtime = program, runtime
        self._as_root = _is_the_real_root()

    @classmethod
    async def open(cls, limits: CellLimits, bun: str | None) -> "BubblewrapBackend":
        """Starts one cell, since only that shows whether this machine allows them."""
        if sys.platform != "linux":
            raise SandboxUnavailable("bubblewrap needs Linux.", "Install and start Docker.")
        program = shutil.which("bwrap")
        if program is None:
            raise SandboxUnavailable("bubblewrap is not installed.", "Run `skillcell doctor --fix`.")
        backend = cls(limits, program, await asyncio.to_thread(find_runtime, bun))
        try:
            await backend.start()
        finally:
            await backend.aclose()
        return backend

    async def launch(self) -> "BubblewrapSandbox":
        report, reporter = os.pipe()
        with ExitStack() as passed:
            passed.callback(os.close, reporter)
            files = {path: _pipe_holding(text, passed) for path, text in self._runtime.files.items()}
            try:
                process = await asyncio.create_subprocess_exec(
                    *self._command(files, reporter),
                    env=self._runtime.environment,
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.PIPE,
                    pass_fds=(reporter, *files.values()),
                    start_new_session=True,
                    limit=READ_BYTES,
                )
            except OSError as error:
                os.close(report)
                message = f"bubblewrap cannot be started: {error.strerror}."
                raise SandboxUnavailable(message, "Run `skillcell doctor`.") from error
        locks = bubblewrap_guest_locks(self.limits, self._as_root, process.pid)
        setup = {"environment": self._runtime.environment, **locks}
        return BubblewrapSandbox(process, await asyncio.to_thread(_open_guest, report), setup)

    async def sweep(self) -> int:
        return 0  # A cell ends when its stream closes, and leaves nothing on the host.

    async def check(self) -> None:
        if not os.access(self._program, os.X_OK):
            raise SandboxUnavailable(
                f"{self._program} is missing or no longer executable.", "Run `skillcell doctor --fix`."
            )

    def _command(self, files: Mapping[str, int], reporter: int) -> list[str]:
        made = []
        for path, descriptor in files.items():
            made += ["--perms", "0444", "--file", str(descriptor), path]
        locks = bubblewrap_arguments(self.limits, self._as_root, self._runtime, made)
        guest = [PYTHON, *PYTHON_FLAGS, "-c", BOOTSTRAP]
        return [self._program, "--info-fd", str(reporter), *locks, "--chdir", "/", *guest]


class BubblewrapSandbox:
    fresh = True
    no_bun_hint = (
        "Run `skillcell doctor --fix` or put `bun` on PATH. Then run `skillcell stop` and try again."
    )

    def __init__(
        self, process: asyncio.subprocess.Process, guest: int | None, setup: Mapping[str, object]
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.id = f"bwrap-{process.pid}-{secrets.token_hex(4)}"
        self.setup = setup
        self._process, self._guest = process, guest
        self._stdin, self._stdout, self._stderr = process.stdin, process.stdout, process.stderr

    async def read(self) -> bytes:
        return await self._stdout.read(READ_BYTES)

    async def write(self, data: bytes) -> None:
        if self._stdin.is_closing():
            raise BrokenPipeError
        self._stdin.write(data)
        await self._stdin.drain()

    async def why_ended(self) -> RunnerError:
        stderr = await self._stderr.read(DIAGNOSTIC_BYTES)
        if stderr.startswith(b"bwrap:"):
            return SandboxUnavailable(
                f"bubblewrap cannot make a cell{stderr_suffix(stderr)}.", remedy(stderr)
            )
        message = f"The cell ended unexpectedly{stderr_suffix(stderr)}."
        return SandboxUnavailable(message, "Try again. If it happens again, run `skillcell doctor`.")

    async def destroy(self) -> None:
        # Kill the guest, not bwrap: bwrap then exits only once the kernel has emptied the cell.
        with suppress(ProcessLookupError):
            if self._guest is None:
                self._process.kill()
            else:
                try:
                    signal.pidfd_send_signal(self._guest, signal.SIGKILL)
                finally:
                    os.close(self._guest)
        self._stdin.close()
        # asyncio does not count a process as ended while its pipes hold unread output.
        with suppress(RuntimeError):  # A job that is still reading drains it just as well.
            while await self.read():
                pass
        await self._process.wait()


def _open_guest(report: int) -> int | None:
    """A descriptor for the guest's process. Unlike its id, that can never come to mean another."""
    with os.fdopen(report, "rb") as file, suppress(OSError, ValueError, AttributeError):
        return os.pidfd_open(json.load(file)["child-pid"])
    return None


def _pipe_holding(text: str, closing: ExitStack) -> int:
    readable, writable = os.pipe()
    closing.callback(os.close, readable)
    os.write(writable, os.fsencode(text))
    os.close(writable)
    return readable


def _is_the_real_root() -> bool:
    return os.geteuid() == 0 and Path("/proc/self/uid_map").read_text().split()[:2] == ["0", "0"]


def remedy(stderr: bytes, settings: Path = KERNEL_SETTINGS) -> str:
    if b"Unknown option" in stderr:
        return "Install bubblewrap 0.8 or later, or use Docker."
    if allow_them := how_to_allow_namespaces(settings):
        return f"This machine forbids user namespaces, which bubblewrap needs. Use Docker, or {allow_them}."
    return (
        "bubblewrap needs user namespaces, which a container or a security policy may forbid. "
        "Use Docker, or run skillcell where they are allowed."
    )
