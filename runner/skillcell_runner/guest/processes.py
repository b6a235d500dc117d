"""The cell's other processes: ending them, and counting their memory."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from .files import SCRATCH

WATCH_SECONDS = 0.05
INODE_BYTES = 1024
OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def others() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()} - {1}


def kill_all(spared: set[int]) -> None:
    """Stop everything first, so that nothing can fork while the list is being read."""
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGSTOP)
    for process in others():
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGCONT if process in spared else signal.SIGKILL)


def killed_by_the_kernel() -> bool:
    """Whether the cell's control group has had a process killed for want of memory."""
    return any(_field(path, b"oom_kill ") for path in OOM_COUNTERS)


def watch_memory(limit: int, exceeded: Callable[[], None]) -> None:
    """Stand in for a control group: an rlimit binds each process, but not their sum."""
    while True:
        if _over(limit):
            exceeded()
        time.sleep(WATCH_SECONDS)


def _over(limit: int) -> bool:
    scratch = os.statvfs(SCRATCH)
    limit -= (scratch.f_blocks - scratch.f_bfree) * scratch.f_frsize
    limit -= (scratch.f_files - scratch.f_ffree) * INODE_BYTES
    resident = {process: _resident_kib(process) for process in others() | {1}}
    if sum(resident.values()) * 1024 <= limit:
        return False
    # Forks share pages, so the quick sum is too high. The exact one is slow, and a process can refuse it.
    shares = (_field(f"/proc/{process}/smaps_rollup", b"Pss:") for process in resident)
    exact = (share or _resident_kib(process) for share, process in zip(shares, resident, strict=True))
    return sum(exact) * 1024 > limit


def _resident_kib(process: int) -> int:
    """Ask each thread in turn, since the first may have ended and then reports nothing."""
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{process}/task"):
            if size := _field(f"/proc/{process}/task/{thread}/status", b"VmRSS:"):
                return size
    return 0


def _field(path: str, label: bytes) -> int:
    with suppress(OSError), open(path, "rb") as file:
        for line in file.read().split(b"\n"):
            if line.startswith(label):
                return int(line.split()[1])
    return 0
