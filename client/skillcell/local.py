"""The server of a home on this machine: finding it, starting it on demand, and stopping it."""

from __future__ import annotations

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from skillcell import __version__
from skillcell.config import HIDDEN, PREFIX, comparable, socket_path
from skillcell.errors import Reason, SkillcellError

Progress = Callable[[str], None]

_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 2.0  # how long a wait may go unexplained
_MAX_WAIT_SECONDS = 900.0  # a first start may build the cell image


def module_command(module: str, *arguments: str) -> list[str]:
    # -P keeps the working folder, which may hold anybody's code, off the import path.
    return [sys.executable, "-P", "-m", module, *arguments]


def read_token(home: Path, role: str) -> str:
    path = home / f"{role}.token"
    try:
        return path.read_text(errors="replace").strip()
    except OSError as error:
        raise SkillcellError(
            Reason.BAD_TOKEN,
            f"{PREFIX}TOKEN is not set, and {path} cannot be read: {error.strerror}",
            f"Set {PREFIX}TOKEN to what the operator's `skillcell token issue --role {role}` prints",
        ) from None


class LocalServer:
    """The server holds server.lock while it lives. Callers hold start.lock while they start it."""

    def __init__(self, settings: Mapping[str, str], environ: Mapping[str, str], progress: Progress) -> None:
        self.home = Path(settings["home"])
        self.socket = socket_path(self.home)
        self.log = self.home / "server.log"
        self._settings = settings
        self._environ = environ
        self._progress = progress
        self._compared = False

    def ensure_running(self) -> None:
        with self._lock_file("start.lock") as lock:
            if not (_try_lock(lock, fcntl.LOCK_SH) and self.answers()):
                fcntl.flock(lock, fcntl.LOCK_UN)
                self._wait(lambda: _try_lock(lock, fcntl.LOCK_EX), "another command to start the server")
                self._wait(lambda: self.answers() or not self.is_alive(), "the server to start or to exit")
                if not self.answers():
                    self._start()
        if not self._compared:
            self._compared = True
            self._report_differences()

    def answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1)
            return probe.connect_ex(str(self.socket)) == 0

    def is_alive(self) -> bool:
        if not (self.home / "server.lock").exists():
            return False
        with self._lock_file("server.lock") as lock:
            return not _try_lock(lock, fcntl.LOCK_SH)

    def facts(self) -> dict[str, Any]:
        """What the server noted at its start; empty until then."""
        try:
            facts = json.loads((self.home / "server.json").read_bytes())
        except (OSError, ValueError):
            return {}
        return facts if isinstance(facts, dict) else {}

    def stop(self, *, force: bool = False) -> int | None:
        """End the server and wait until it has gone. Return its process id, or None if there was none."""
        self._wait(lambda: "pid" in self.facts() or not self.is_alive(), "the server to finish starting")
        pid = self.facts().get("pid")
        # A dead server's pid may be anybody's by now: only the lock proves that it is still ours.
        if not isinstance(pid, int) or pid <= 0 or not self.is_alive():
            return None
        try:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL if force else signal.SIGTERM)
        except PermissionError:
            raise SkillcellError(
                Reason.OPERATOR_NEEDED,
                f"The server (pid {pid}) belongs to another user",
                "Stop it as that user",
            ) from None
        self._wait(
            lambda: not self.is_alive() or self.facts().get("pid", pid) != pid,
            "the server's runs to end (`skillcell stop --force` does not wait)",
        )
        return pid

    def _start(self) -> None:
        self._progress(f"Starting a server in {self.home}")
        with suppress(FileNotFoundError):
            (self.home / "server.json").unlink()
        environment = {name: value for name, value in self._environ.items() if name != f"{PREFIX}TOKEN"}
        for key, value in self._settings.items():
            if PREFIX + key.upper() in environment or key == "home":
                environment[PREFIX + key.upper()] = value  # its paths are absolute by now
        reading, writing = os.pipe()
        log_flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        with os.fdopen(reading, "rb") as reports, os.fdopen(_private(self.log, log_flags), "ab") as log:
            try:
                process = subprocess.Popen(
                    module_command("skillcell_server", "--on-demand", "--ready-fd", str(writing)),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.home,
                    env=environment,
                    pass_fds=[writing],
                    start_new_session=True,
                )
            finally:
                os.close(writing)
            _reap_later(process)
            for line in reports:
                if self._is_ready(json.loads(line)):
                    return
        raise SkillcellError(
            Reason.SERVER_UNAVAILABLE,
            f"The server ended while it was starting: {self._last_log_line()}",
            f"See {self.log}, or run `skillcell doctor`",
        )

    def _is_ready(self, report: Mapping[str, Any]) -> bool:
        if "progress" in report:
            self._progress(report["progress"])
        elif "reason" in report:
            reason = Reason.__members__.get(report["reason"], Reason.SERVER_UNAVAILABLE)
            raise SkillcellError(reason, report.get("message", reason.meaning), report.get("hint", ""))
        return bool(report.get("ready"))

    def _last_log_line(self) -> str:
        lines = self.log.read_bytes()[-1000:].decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else "it logged nothing"

    def _report_differences(self) -> None:
        if differences := differences_from(self.facts(), self._settings):
            self._progress(
                "warning: The running server still uses the settings that it started with: "
                f"{'; '.join(differences)}. "
                "To apply yours, run `skillcell stop`; the next command starts it again"
            )

    def _wait(self, done: Callable[[], bool], awaited: str) -> None:
        began, explained = time.monotonic(), False
        while not done():
            waited = time.monotonic() - began
            if waited > _MAX_WAIT_SECONDS:
                raise SkillcellError(
                    Reason.SERVER_UNAVAILABLE,
                    f"Gave up waiting for {awaited}",
                    f"See {self.log}, then run `skillcell stop --force`",
                )
            if waited > _PATIENCE_SECONDS and not explained:
                explained = True
                self._progress(f"Waiting for {awaited}")
            time.sleep(_POLL_SECONDS)

    @contextmanager
    def _lock_file(self, name: str) -> Iterator[int]:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = _private(self.home / name, os.O_RDWR | os.O_CREAT)
        except OSError as error:
            raise SkillcellError(
                Reason.SERVER_UNAVAILABLE,
                f"Cannot use {self.home} as a server's home: {error.strerror}",
                f"Set {PREFIX}HOME to a folder that you can write, or {PREFIX}ADDRESS to a running server",
            ) from None
        try:
            yield descriptor
        finally:
            os.close(descriptor)


def differences_from(facts: Mapping[str, Any], settings: Mapping[str, str]) -> list[str]:
    """How a server that noted these facts differs from one that would start with these settings."""
    found = []
    if facts.get("version", __version__) != __version__:
        found.append(f"version {facts['version']} (yours: {__version__})")
    mine = comparable(settings)
    theirs = facts.get("settings", mine)
    for key in sorted(mine.keys() | theirs.keys()):
        if mine.get(key) != theirs.get(key):
            there, here = theirs.get(key, "unset"), mine.get(key, "unset")
            hidden = there.startswith(HIDDEN) or here.startswith(HIDDEN)
            found.append(f"{PREFIX}{key.upper()} " + ("differs" if hidden else f"{there} (yours: {here})"))
    return found


def _private(path: Path, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _reap_later(process: subprocess.Popen[bytes]) -> None:
    """A caller that outlives the server must not keep it as a zombie."""
    threading.Thread(target=process.wait, name="skillcell-server-reaper", daemon=True).start()
