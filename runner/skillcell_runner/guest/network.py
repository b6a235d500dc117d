"""Cutting the network from inside, for a cell that was given one.

The kernel stops every `connect` and asks the guest. The call itself is never carried out. If it names the
guest's own port, the caller's socket is swapped for one that the guest has connected; all else is refused.
"""

import _thread
import errno
import fcntl
import os
import socket
import struct
from contextlib import suppress

from . import seccomp

RECEIVE, ANSWER, ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
NOTIFICATION = struct.Struct("QIIiIQ6Q")
AT_THIS_NUMBER = 1
LOOPBACK = "127.0.0.1"


def cut(port: int) -> bool:
    """Leave this thread and its children only `port`. False where the kernel cannot do it."""
    listeners: list[int] = []
    installed = _thread.allocate_lock()
    installed.acquire()

    def supervise() -> None:
        installed.acquire()
        while listeners:
            with suppress(OSError):  # The caller died, or was interrupted and will ask again.
                _answer_one(listeners[0], port)

    # A filter binds only the thread that installs it, so a thread started before can still connect.
    _thread.start_new_thread(supervise, ())
    with suppress(OSError):
        listeners.append(seccomp.install(seccomp.no_network(), seccomp.NEW_LISTENER))
    installed.release()
    return bool(listeners)


def _answer_one(listener: int, port: int) -> None:
    notification = bytearray(NOTIFICATION.size)
    fcntl.ioctl(listener, RECEIVE, notification)
    call_id, caller, _, _, _, _, descriptor, address, *_ = NOTIFICATION.unpack(notification)
    error = errno.ENETUNREACH
    with suppress(OSError, OverflowError, ValueError):
        if _names_port(caller, address, port):
            _swap_socket(listener, call_id, caller, descriptor & 0x7FFFFFFF, port)
            error = 0
    fcntl.ioctl(listener, ANSWER, struct.pack("QqiI", call_id, 0, -error, 0))


def _names_port(caller: int, address: int, port: int) -> bool:
    memory = os.open(f"/proc/{caller}/mem", os.O_RDONLY)
    try:
        named = os.pread(memory, 8, address)
    finally:
        os.close(memory)
    return named == struct.pack("H", socket.AF_INET) + port.to_bytes(2) + socket.inet_aton(LOOPBACK)


def _swap_socket(listener: int, call_id: int, caller: int, descriptor: int, port: int) -> None:
    with open(f"/proc/{caller}/fdinfo/{descriptor}", "rb") as info:
        flags = int(info.read().partition(b"flags:")[2].split(None, 1)[0], 8)
    with socket.socket() as connected:
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connected.connect((LOOPBACK, port))
        connected.setblocking(not flags & os.O_NONBLOCK)
        swap = (call_id, AT_THIS_NUMBER, connected.fileno(), descriptor, flags & os.O_CLOEXEC)
        fcntl.ioctl(listener, ADD_DESCRIPTOR, struct.pack("QIIII", *swap))
