"""What the guest locks from inside, before any of a skill's code has arrived. A failure ends the cell."""

import math
import os
import resource
import signal
import struct
from contextlib import suppress
from typing import Any

from . import seccomp
from .kernel import call

PR_SET_DUMPABLE, PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 4, 24, 38
CAPABILITY_VERSION_3 = 0x20080522
MAX_DESCRIPTORS = 1024


def lock_guest(setup: dict[str, Any], *folders: str) -> None:
    """The script inherits all of this. A guest that starts as root hands `folders` to its new user."""
    if os.getpid() != 1:  # When process 1 exits, the kernel kills all else in the cell.
        raise OSError("it is not process 1, so a script could outlive the run; turn off the container's init")
    if user := setup.get("user"):
        for folder in folders:
            os.chown(folder, user, user)
        with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
            for capability in range(int(last.read()) + 1):
                call("prctl", PR_CAPBSET_DROP, capability, 0, 0, 0)
        os.setgroups([])
        os.setresgid(user, user, user)
        os.setresuid(user, user, user)
        call("capset", struct.pack("Ii", CAPABILITY_VERSION_3, 0), bytes(24))
    if os.getuid() == 0:
        raise OSError("the cell runs as root")
    call("prctl", PR_SET_DUMPABLE, 0, 0, 0, 0)  # The script cannot open the guest's memory or descriptors.
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Process 1 gets no signal that it does not handle.
    seccomp.install(seccomp.everywhere())


def lock_script(setup: dict[str, Any], keep: int | None) -> None:
    """Runs in the fork that becomes the script. Above stderr, only the descriptor `keep` stays open."""
    os.setsid()
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, keep}:
        with suppress(OSError):
            os.close(descriptor)
    call("prctl", PR_SET_DUMPABLE, 1, 0, 0, 0)  # Safe only now that it holds nothing of the guest's.
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_NOFILE, MAX_DESCRIPTORS)
    if tasks := setup.get("tasks"):
        _limit(resource.RLIMIT_NPROC, tasks)
    if cpus := setup.get("cpus"):
        current = call("sched_getcpu")
        cores = sorted(os.sched_getaffinity(0), key=lambda core: (core < current, core))
        os.sched_setaffinity(0, cores[: math.ceil(cpus)])
        seccomp.install(seccomp.fixed_cores())


def limit_python_memory(setup: dict[str, Any]) -> None:
    """Not for Bun, which reserves gigabytes that it never touches: only `processes.watch_memory` stops it."""
    if memory := setup.get("memory_bytes"):
        _limit(resource.RLIMIT_DATA, memory)


def _limit(name: int, value: int) -> None:
    ceiling = resource.getrlimit(name)[1]
    lowest = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(name, (lowest, lowest))
