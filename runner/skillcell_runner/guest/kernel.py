"""The system calls that Python does not wrap: privileges and Landlock."""

import ctypes
import os
import struct

LIBC = ctypes.CDLL(None, use_errno=True)

PR_SET_DUMPABLE, PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 4, 24, 38
LANDLOCK_CREATE_RULESET, LANDLOCK_ADD_RULE, LANDLOCK_RESTRICT_SELF = 444, 445, 446
CAPABILITY_VERSION_3 = 0x20080522

WRITE_FILE = 1 << 1
REMOVE_AND_MAKE = 0b1_1111_1111 << 4
REFER = 1 << 13
TRUNCATE = 1 << 14
SCOPE_SOCKETS_AND_SIGNALS = 0b11
FIRST_WITH_TRUNCATE, FIRST_WITH_SCOPES = 3, 6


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


def landlock_ruleset(scratch: str) -> int | None:
    """Rules that confine writes to scratch, or None where the kernel's Landlock is absent or too old."""
    try:
        version = call("syscall", LANDLOCK_CREATE_RULESET, None, 0, 1)
    except OSError:
        return None
    if version < FIRST_WITH_TRUNCATE:
        return None
    writes = WRITE_FILE | REMOVE_AND_MAKE | REFER | TRUNCATE
    scopes = SCOPE_SOCKETS_AND_SIGNALS if version >= FIRST_WITH_SCOPES else 0
    ruleset = call("syscall", LANDLOCK_CREATE_RULESET, struct.pack("QQQ", writes, 0, scopes), 24, 0)
    for path, rights in ((scratch, writes), (os.devnull, WRITE_FILE | TRUNCATE)):
        target = os.open(path, os.O_PATH)
        call("syscall", LANDLOCK_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, target), 0)
        os.close(target)
    return ruleset


def enter_landlock(ruleset: int) -> None:
    call("syscall", LANDLOCK_RESTRICT_SELF, ruleset, 0)
