"""Keeping the script from writing to its own folder and inputs. Both are the cell's own copies."""

import os
import struct

from . import seccomp
from .kernel import call

LANDLOCK_CREATE_RULESET, LANDLOCK_ADD_RULE, LANDLOCK_RESTRICT_SELF = 444, 445, 446
WRITE_FILE = 1 << 1
REMOVE_AND_MAKE = 0b1_1111_1111 << 4
REFER = 1 << 13
TRUNCATE = 1 << 14
SCOPE_SOCKETS_AND_SIGNALS = 0b11
FIRST_WITH_TRUNCATE, FIRST_WITH_SCOPES = 3, 6
MODE_CHANGES = ("chmod", "fchmod", "fchmodat", "fchmodat2")


def make_ruleset(scratch: str) -> int | None:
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


def confine_writes(ruleset: int | None) -> None:
    if ruleset is None:
        # File modes then keep the folders read-only. `chmod` succeeds and does nothing, so that copies work.
        seccomp.install(dict.fromkeys(MODE_CHANGES, seccomp.fail(0)))
    else:
        call("syscall", LANDLOCK_RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)
