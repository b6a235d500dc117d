"""Settings of the process that keep its memory and its event loop in hand."""

import ctypes
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KIB = 1024


def tune_process() -> None:
    # While a thread computes, the loop waits this long after each of its system calls. Python's own is 5 ms.
    sys.setswitchinterval(0.001)
    with suppress(AttributeError, OSError):  # Only glibc has it, and needs it.
        # Left alone, it raises both as large blocks are freed, and then keeps what a large file took.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 480 * _KIB)
        mallopt(_M_TRIM_THRESHOLD, 4096 * _KIB)
