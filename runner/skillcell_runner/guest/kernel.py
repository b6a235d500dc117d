"""The system calls that Python does not wrap."""

import ctypes
import os
import struct

LIBC = ctypes.CDLL(None, use_errno=True)

PR_SET_DUMPABLE, PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 4, 24, 38
CAPABILITY_VERSION_3 = 0x20080522


def call(function: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(LIBC, function)(*widened)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def set_dumpable(dumpable: bool) -> None:
    """Others of the same user cannot open the memory or descriptors of a process that is not dumpable."""
    call("prctl", PR_SET_DUMPABLE, dumpable, 0, 0, 0)


def forbid_new_privileges() -> None:
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def become(user: int, *folders: str) -> None:
    """Give up root for good, taking the folders along."""
    for folder in folders:
        os.chown(folder, user, user)
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in range(int(last.read()) + 1):
            call("prctl", PR_CAPBSET_DROP, capability, 0, 0, 0)
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
    call("capset", struct.pack("Ii", CAPABILITY_VERSION_3, 0), bytes(24))
