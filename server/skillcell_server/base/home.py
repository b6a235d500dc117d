"""The server's home folder: its lock, and the private files in it."""

import fcntl
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skillcell.errors import Reason, SkillcellError


def write_private(path: Path, data: bytes) -> None:
    """Replace `path` in one step with a file that only this user can read."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def home_id(home: Path) -> str:
    """Marks this home's cells. Random, since two containers may both call their home /data."""
    path = home / "id"
    if not path.exists():
        write_private(path, secrets.token_hex(8).encode())
    return path.read_text().strip()


@contextmanager
def hold_home(home: Path) -> Iterator[None]:
    """Be this home's only server. The kernel frees the lock however the process ends."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (home / "server.lock").open("a")
    except OSError as error:
        raise SkillcellError(
            Reason.BAD_SETTING,
            f"The home {home} cannot be used: {error.strerror}",
            "Set SKILLCELL_HOME to a folder that you can write",
        ) from None
    with lock:
        _take(lock.fileno(), home)
        yield


def _take(descriptor: int, home: Path) -> None:
    # A client that asks "is a server alive?" holds the lock for an instant.
    for _ in range(20):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            time.sleep(0.025)
    raise SkillcellError(Reason.IN_USE, f"A server already runs in {home}", "End it with `skillcell stop`")
