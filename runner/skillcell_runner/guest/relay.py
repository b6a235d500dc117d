"""The HTTP port that the script talks to. Requests leave as frames, and replies come back as frames."""

import json
import select
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from . import stream
from .frames import CHUNK_BYTES, MAX_OPEN_REQUESTS, MAX_REQUEST_BODY_BYTES, Kind
from .requests import BadRequest, ScriptRequest, take_head

MAX_CONNECTIONS = 512
PHRASES = {status.value: status.phrase for status in HTTPStatus}


class EventLoop:
    """The least that serves as an event loop. Importing asyncio would cost more than the whole guest."""

    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._handlers: dict[int, Callable[[], object]] = {}

    def watch(self, descriptor: int, handler: Callable[[], object], events: int = select.EPOLLIN) -> None:
        (self._epoll.modify if descriptor in self._handlers else self._epoll.register)(descriptor, events)
        self._handlers[descriptor] = handler

    def forget(self, descriptor: int) -> None:
        if self._handlers.pop(descriptor, None):
            self._epoll.unregister(descriptor)

    def run_once(self) -> None:
        for descriptor, _ in self._epoll.poll():
            if handler := self._handlers.get(descriptor):
                handler()


class Connection:
    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.received = bytearray()
        self.unsent: deque[memoryview] = deque()
        self.request: ScriptRequest | None = None
        self.number = 0  # Set from when the request is whole until its reply has been sent.
        self.refused = False


class CellHttpServer:
    def __init__(self, loop: EventLoop, listener: socket.socket) -> None:
        self._loop, self._listener = loop, listener
        self.accepted = 0
        self._connections: set[Connection] = set()
        self._last_number = 0
        self._waiting: dict[int, Connection] = {}
        self._open: dict[int, Connection] = {}
        listener.setblocking(False)
        loop.watch(listener.fileno(), self._accept)

    def reply(self, number: int, payload: bytearray) -> None:
        if connection := self._open.get(number):
            first = payload.index(0)
            second = payload.index(0, first + 1)
            status, content_type = int(payload[:first]), payload[first + 1 : second].decode()
            self._respond(connection, status, content_type, memoryview(payload)[second + 1 :])

    def reset(self) -> None:
        """Drop a finished script's connections, also those not yet accepted, and count from 1 again."""
        self._waiting.clear()
        self._open.clear()
        self._last_number = 0
        for connection in list(self._connections):
            self._close(connection)
        with suppress(OSError):
            while True:
                self._listener.accept()[0].close()
                self.accepted += 1

    def _accept(self) -> None:
        with suppress(OSError):
            peer, _ = self._listener.accept()
            self.accepted += 1
            if len(self._connections) >= MAX_CONNECTIONS:
                peer.close()
                return
            peer.setblocking(False)
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._connections.add(connection := Connection(peer))
            self._listen_to(connection)

    def _listen_to(self, connection: Connection) -> None:
        self._loop.watch(connection.peer.fileno(), lambda: self._read(connection))

    def _read(self, connection: Connection) -> None:
        try:
            data = connection.peer.recv(CHUNK_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data or len(connection.received) > 2 * MAX_REQUEST_BODY_BYTES:
            self._close(connection)
        elif not connection.refused:  # A refused request is read to its end, or its sender would get a reset.
            connection.received += data
            self._parse(connection)

    def _parse(self, connection: Connection) -> None:
        if connection.number:
            return
        try:
            if connection.request is None:
                connection.request = take_head(connection.received)
                if connection.request and connection.request.expects_continue:
                    with suppress(OSError):
                        connection.peer.send(b"HTTP/1.1 100 Continue\r\n\r\n")
            if connection.request is None or not connection.request.take_body(connection.received):
                return
        except BadRequest as error:
            connection.refused = True
            body = json.dumps({"error": str(error)}).encode()
            self._respond(connection, error.status, "application/json", memoryview(body))
            return
        self._last_number = connection.number = self._last_number + 1
        self._waiting[connection.number] = connection
        self._forward()

    def _forward(self) -> None:
        while self._waiting and len(self._open) < MAX_OPEN_REQUESTS:
            number = next(iter(self._waiting))
            self._open[number] = self._waiting.pop(number)
            if request := self._open[number].request:
                head = b"\0".join((request.method, request.target, request.token, b""))
                stream.send(Kind.REQUEST, number, head, request.body)

    def _respond(self, connection: Connection, status: int, content_type: str, body: memoryview) -> None:
        request = connection.request
        last = connection.refused or request is None or request.last
        head = (
            f"HTTP/1.1 {status} {PHRASES.get(status, '')}\r\nContent-Type: {content_type}\r\n"
            f"Content-Length: {len(body)}\r\nConnection: {'close' if last else 'keep-alive'}\r\n\r\n"
        )
        connection.unsent.append(memoryview(head.encode()))
        if body and not (request and request.method == b"HEAD"):
            connection.unsent.append(body)
        self._write(connection, last)

    def _write(self, connection: Connection, last: bool) -> None:
        unsent = connection.unsent
        try:
            while unsent:
                sent = connection.peer.sendmsg(unsent)
                while unsent and sent >= len(unsent[0]):
                    sent -= len(unsent.popleft())
                if sent:
                    unsent[0] = unsent[0][sent:]
            if last:
                connection.refused = True
                connection.peer.shutdown(socket.SHUT_WR)
        except BlockingIOError:
            self._loop.watch(connection.peer.fileno(), lambda: self._write(connection, last), select.EPOLLOUT)
            return
        except OSError:
            self._close(connection)
            return
        self._open.pop(connection.number, None)
        connection.request, connection.number = None, 0
        self._listen_to(connection)
        self._forward()
        if not last:
            self._parse(connection)

    def _close(self, connection: Connection) -> None:
        self._loop.forget(connection.peer.fileno())
        connection.peer.close()
        self._connections.remove(connection)
        self._waiting.pop(connection.number, None)
        if self._open.pop(connection.number, None):
            stream.send(Kind.HANG_UP, connection.number)
            self._forward()
