"""The guest's end of the stream. Calls block: the server always reads, and always sends whole frames."""

import os
from typing import NoReturn

from .frames import HEADER, Kind

INCOMING, OUTGOING = 0, 1


def receive() -> tuple[int, int, bytearray]:
    kind, number, length = HEADER.unpack(_read(HEADER.size))
    if kind == Kind.LEAVE:
        leave()
    return kind, number, _read(length)


def send(kind: Kind, number: int = 0, *parts: bytes | bytearray) -> None:
    pending = [memoryview(part) for part in (HEADER.pack(kind, number, sum(map(len, parts))), *parts)]
    while pending:
        try:
            written = os.writev(OUTGOING, pending)
        except OSError:
            leave()
        while pending and written >= len(pending[0]):
            written -= len(pending.pop(0))
        if written:
            pending[0] = pending[0][written:]


def send_text(kind: Kind, number: int, text: str) -> None:
    send(kind, number, text[-2000:].encode(errors="backslashreplace"))


def leave() -> NoReturn:
    """When process 1 exits, the kernel kills all else in the cell."""
    os._exit(0)


def _read(length: int) -> bytearray:
    data = bytearray(length)
    rest = memoryview(data)
    while rest:
        count = os.readv(INCOMING, [rest])
        if not count:
            leave()
        rest = rest[count:]
    return data
