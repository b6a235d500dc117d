"""The cell's files. The guest may do more than the script, so it checks where each path really leads."""

import os
import stat
from collections.abc import Iterator

from . import stream
from .frames import MAX_OUT_FILES, MAX_PATH_BYTES, Kind

CELL, SKILL, IN, LIBRARY = "/cell", "/cell/skill", "/cell/in", "/cell/lib"
SCRATCH, OUT = "/tmp", "/tmp/out"
NEVER_BLOCK = os.O_NONBLOCK | os.O_NOCTTY  # A named pipe must not hang the guest.


class Refused(Exception):
    pass


def prepare() -> None:
    os.umask(0o022)
    for folder in (SKILL, IN, OUT):
        os.mkdir(folder)


def place(name: str, content: memoryview) -> None:
    path = f"{CELL}/{name}"
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o555), "wb") as file:
        file.write(content)


def seal_own() -> None:
    """All but the job's two folders. This is done ahead, so that a run does not wait for it."""
    _seal(folder for folder, _, _ in os.walk(CELL) if folder not in (SKILL, IN))


def seal_job() -> None:
    _seal(folder for top in (SKILL, IN) for folder, _, _ in os.walk(top))


def _seal(folders: Iterator[str]) -> None:
    for folder in folders:
        if os.stat(folder).st_uid == os.getuid():  # A pod's volume is root's.
            os.chmod(folder, 0o555)


def read(path: str, limit: int) -> bytes:
    places = [os.path.join(base, path) for base in (OUT, IN, SKILL)]
    found = next(filter(os.path.exists, places), places[0])
    with open(found, "rb", opener=lambda name, flags: os.open(name, flags | NEVER_BLOCK)) as file:
        details = _check_plain_file(file.fileno())
        if details.st_dev not in (os.stat(SCRATCH).st_dev, os.stat(CELL).st_dev):
            raise Refused(f"only files under {SCRATCH}, {IN} and {SKILL} can be read")
        if details.st_size > limit:
            raise Refused(f"it is over the limit of {limit:,} bytes")
        return file.read(details.st_size)


def write(path: str, content: memoryview) -> str:
    path = os.path.normpath(os.path.join(OUT, path))
    if not path.startswith(SCRATCH + "/"):
        raise Refused(f"only {SCRATCH}, which holds $SKILLCELL_OUT, can be written to")
    *folders, name = path.removeprefix(SCRATCH + "/").split("/")
    parent = os.open(SCRATCH, os.O_DIRECTORY)
    try:
        for folder in folders:
            if not os.access(folder, os.F_OK, dir_fd=parent):
                os.mkdir(folder, dir_fd=parent)
            outer, parent = parent, os.open(folder, os.O_DIRECTORY, dir_fd=parent)
            os.close(outer)
            if os.fstat(parent).st_dev != os.stat(SCRATCH).st_dev:
                raise Refused(f"the path has a symbolic link that leads out of {SCRATCH}")
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW | NEVER_BLOCK
        with open(os.open(name, flags, 0o644, dir_fd=parent), "wb") as file:
            _check_plain_file(file.fileno())
            file.write(content)
    finally:
        os.close(parent)
    return path


def send_out(limit: int) -> None:
    """Send what is in $SKILLCELL_OUT. Nothing else runs by now, so no path can change under us."""
    if os.path.islink(OUT) or not os.path.isdir(OUT):
        return
    for count, entry in enumerate(_out_entries(), 1):
        name = entry.path.removeprefix(OUT + "/")
        details = entry.stat(follow_symlinks=False)
        limit -= details.st_size
        if count > MAX_OUT_FILES or limit < 0:
            stream.send(Kind.OUT_TOO_LARGE)
            return
        if stat.S_ISREG(details.st_mode):
            with open(entry.path, "rb") as file:
                stream.send(Kind.OUT_FILE, 0, os.fsencode(name), b"\0", file.read())
        else:
            warning = f"skillcell: {name!r} in $SKILLCELL_OUT is not a plain file, so it was left out\n"
            stream.send_text(Kind.STDERR, 0, warning)


def _out_entries() -> Iterator[os.DirEntry[str]]:
    folders = [OUT]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if len(os.fsencode(entry.path)) > MAX_PATH_BYTES:
                    raise Refused(f"a path is over {MAX_PATH_BYTES} bytes long")
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    yield entry


def _check_plain_file(descriptor: int) -> os.stat_result:
    details = os.fstat(descriptor)
    if not stat.S_ISREG(details.st_mode):
        raise Refused("it is not a plain file")
    return details
