"""Carries TCP connections between a container's loopback and the tester's.

They travel on the stream of a `docker exec`, so it works on any engine, and nothing has to listen
beyond loopback. As a program, this is the container's end: `listen PORT` or `dial PORT`.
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


def in_background(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


class Tunnel:
    """One end. It offers the connections of a listener, or dials `port` for those of the other end."""

    def __init__(self, send: Callable[[bytes], object], port: int) -> None:
        self._send, self._port = send, port
        self._sending = threading.Lock()
        self._sockets: dict[int, socket.socket] = {}
        self._seen: set[int] = set()

    def offer(self, listener: socket.socket) -> None:
        """Until the listener or the stream is shut."""
        with suppress(OSError):
            for number in itertools.count():
                connection = listener.accept()[0]
                self._seen.add(number)
                reader = self._keep(number, connection)
                self._frame(number, b"")
                in_background(self._pump, number, reader)

    def receive(self, chunks: Iterable[bytes]) -> None:
        """Deliver what the other end sends, until it ends."""
        with suppress(OSError, ValueError):  # ValueError: the stream was closed under us.
            for number, data in _frames(chunks):
                if number not in self._seen:
                    self._dial(number)
                elif not data:
                    self._finish(number, socket.SHUT_WR)
                elif connection := self._sockets.get(number):
                    with suppress(OSError):
                        connection.sendall(data)
        for number in list(self._sockets):
            self._finish(number, socket.SHUT_RDWR)

    def _dial(self, number: int) -> None:
        self._seen.add(number)
        try:
            connection = socket.create_connection(("localhost", self._port))
        except OSError:
            self._frame(number, b"")
        else:
            in_background(self._pump, number, self._keep(number, connection))

    def _keep(self, number: int, connection: socket.socket) -> socket.socket:
        """Each direction closes a descriptor of its own, so the socket lives until both have finished."""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reader = connection.dup()
        self._sockets[number] = connection
        return reader

    def _pump(self, number: int, reader: socket.socket) -> None:
        with suppress(OSError), reader:
            while data := reader.recv(65536):
                self._frame(number, data)
        with suppress(OSError):
            self._frame(number, b"")

    def _finish(self, number: int, how: int) -> None:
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


def _containers_end(role: str, port: int) -> None:
    def send(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    try:
        listener = socket.create_server(("127.0.0.1", port)) if role == "listen" else None
    except OSError as error:
        sys.exit(error.strerror)
    tunnel = Tunnel(send, port)
    send(READY)
    if listener:
        in_background(tunnel.offer, listener)
    tunnel.receive(iter(lambda: os.read(0, 65536), b""))


if __name__ == "__main__":
    _containers_end(sys.argv[1], int(sys.argv[2]))
