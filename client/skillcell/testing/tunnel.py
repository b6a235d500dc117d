"""Carries connections from a container's loopback to the same port on the tester's.

They travel on the stream of a `docker exec`, so it works on any engine, and the tester's site
never has to listen beyond loopback. As a program, this is the container's end.
"""

import itertools
import os
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

READY = b"ready\n"

# A connection's first frame opens it. After that, an empty one means that its sender has finished.
_HEADER = struct.Struct("!II")  # connection, length


class Tunnel:
    """One end. It dials `port` for the other end's connections, or offers its own through `carry`."""

    def __init__(self, send: Callable[[bytes], object], port: int) -> None:
        self._send, self._port = send, port
        self._sending = threading.Lock()
        self._sockets: dict[int, socket.socket] = {}
        self._seen: set[int] = set()

    def carry(self, number: int, connection: socket.socket) -> None:
        reader = connection.dup()
        self._seen.add(number)
        self._sockets[number] = connection
        self._frame(number, b"")
        threading.Thread(target=self._pump, args=(number, reader), daemon=True).start()

    def receive(self, chunks: Iterable[bytes]) -> None:
        """Deliver what the other end sends, until it ends."""
        with suppress(OSError):
            for number, data in _frames(chunks):
                if number not in self._seen:
                    self._dial(number)
                elif not data:
                    self._finish(number)
                elif connection := self._sockets.get(number):
                    with suppress(OSError):
                        connection.sendall(data)
        for number in list(self._sockets):
            self._finish(number, socket.SHUT_RDWR)

    def _dial(self, number: int) -> None:
        self._seen.add(number)
        try:
            connection = self._sockets[number] = socket.create_connection(("localhost", self._port))
        except OSError:
            self._frame(number, b"")
        else:
            threading.Thread(target=self._pump, args=(number, connection.dup()), daemon=True).start()

    def _pump(self, number: int, reader: socket.socket) -> None:
        # Each direction closes its own descriptor, so the socket lives until both have finished.
        with suppress(OSError), reader:
            while data := reader.recv(65536):
                self._frame(number, data)
        with suppress(OSError):
            self._frame(number, b"")

    def _finish(self, number: int, how: int = socket.SHUT_WR) -> None:
        if connection := self._sockets.pop(number, None):
            with connection, suppress(OSError):
                connection.shutdown(how)

    def _frame(self, number: int, data: bytes) -> None:
        with self._sending:
            self._send(_HEADER.pack(number, len(data)) + data)


def _frames(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) >= _HEADER.size:
            number, length = _HEADER.unpack_from(pending)
            end = _HEADER.size + length
            if len(pending) < end:
                break
            yield number, bytes(pending[_HEADER.size : end])
            del pending[:end]


def _listen(port: int) -> None:
    def send(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def accept() -> None:
        for number in itertools.count():
            tunnel.carry(number, listener.accept()[0])

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        sys.exit(error.strerror)
    tunnel = Tunnel(send, port)
    send(READY)
    threading.Thread(target=accept, daemon=True).start()
    tunnel.receive(iter(lambda: os.read(0, 65536), b""))


if __name__ == "__main__":
    _listen(int(sys.argv[1]))
