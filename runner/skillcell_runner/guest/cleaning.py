"""Between a batch's inputs: removing what a script left, and checking that the cell is as it was.

Scratch is emptied. Nothing else is mended: on any other change the server replaces the cell.
"""

import os
import stat
from collections.abc import Iterator

from . import processes
from .files import OUT, SCRATCH
from .kernel import call

IOPRIO_GET = {"x86_64": 252, "aarch64": 31}
IOPRIO_OF_PROCESS = 1


class CleanState:
    """What the cell is like before its first script. `lasting` are the processes that stay."""

    def __init__(self, lasting: set[int]) -> None:
        self._lasting = lasting
        self._paths = [path for mount in _writable_mounts() - {SCRATCH} for path in _all_under(mount)]
        self._first = self._look(0)

    def restore(self, accepted: int) -> str:
        """Returns what differs from the start, or "". `accepted` counts connections to the guest's port."""
        try:
            _empty(SCRATCH)
            os.mkdir(OUT)
            os.utime(SCRATCH)
            now = self._look(accepted)
        except (OSError, RecursionError) as error:
            return f"it could not be cleaned ({type(error).__name__})"
        return ", ".join(name for name, value in now.items() if value != self._first[name])

    def _look(self, accepted: int) -> dict[str, object]:
        scratch, space = os.stat(SCRATCH), os.statvfs(SCRATCH)
        return {
            "processes": processes.others(),
            # A script may change these for any process of its user, and a fork inherits them.
            "scheduling": [_scheduling(process) for process in (1, *self._lasting)],
            "scratch": (scratch.st_mode, scratch.st_gid, space.f_bfree, space.f_ffree),
            "files": [_details(path) for path in self._paths],
            "sockets": _lines("/proc/net/sockstat")[0],
            # The kernel remembers a closed connection for a while, and it would block its port.
            "connections": _connections_opened() - accepted,
            "memory": processes.killed_by_the_kernel(),
        }


def _empty(folder: str) -> None:
    with os.scandir(folder) as found:
        entries = list(found)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            os.chmod(entry.path, stat.S_IRWXU)
            _empty(entry.path)
            os.rmdir(entry.path)
        else:
            os.unlink(entry.path)


def _writable_mounts() -> set[str]:
    """With those that an engine adds, such as a pod's /dev/shm, and those whose mode could be changed."""
    mounts = (line.split() for line in _lines("/proc/self/mounts"))
    paths = {os.fsdecode(mount[1]) for mount in mounts if mount[3].startswith(b"rw")}
    plain = (path for path in paths if os.path.isdir(path) or os.path.isfile(path))
    return {path for path in plain if os.access(path, os.W_OK) or os.stat(path).st_uid == os.getuid()}


def _all_under(top: str) -> Iterator[str]:
    yield top
    for folder, folders, names in os.walk(top):
        yield from (f"{folder}/{name}" for name in (*folders, *names))


def _details(path: str) -> tuple[int, ...]:
    details = os.lstat(path)
    return details.st_mode, details.st_size, details.st_mtime_ns, details.st_ctime_ns


def _scheduling(process: int) -> tuple[object, ...]:
    return (
        os.getpriority(os.PRIO_PROCESS, process),
        os.sched_getscheduler(process),
        os.sched_getaffinity(process),
        call("syscall", IOPRIO_GET[os.uname().machine], IOPRIO_OF_PROCESS, process),
    )


def _connections_opened() -> int:
    names, values = (line.split() for line in _lines("/proc/net/snmp") if line.startswith(b"Tcp:"))
    return int(values[names.index(b"ActiveOpens")])


def _lines(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        return file.read().splitlines()
