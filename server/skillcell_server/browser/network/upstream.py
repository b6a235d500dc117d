"""Carrying one of the browser's connections through the operator's HTTP proxy.

Company proxies commonly allow CONNECT to port 443 alone. So a plain HTTP request is handed to the proxy as a
browser would hand it, one to a connection. TLS and WebSockets get a tunnel.
"""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

from skillcell.company_network import UpstreamProxy
from skillcell.errors import SkillcellError
from skillcell.hosts import join_host
from skillcell_server.browser.network.connection_errors import proxy_failed, proxy_refused
from skillcell_server.browser.network.proxy import CHUNK_BYTES, pump, relay, until_one_ends
from skillcell_server.policy.upstream import is_proxys_answer

MaySend = Callable[[], Awaitable[bool]]

_ANSWER_SECONDS = 12  # Within `goto`'s own limit, so that the cause is what the user sees.
_MAX_HEAD_BYTES = 256 * 1024  # Chromium's own limit for an answer.
_MAX_ERROR_BYTES = 256 * 1024
_END_OF_HEAD = re.compile(rb"\r?\n\r?\n")
_STATUS = re.compile(rb"HTTP/1\.[01] +([0-9]{3})\b")
_TLS_HANDSHAKE = b"\x16"
_ABOUT_THE_CONNECTION = (b"connection:", b"keep-alive:", b"proxy-")
# After a bare hang-up Chromium may send the request again. Two lengths make it fail for good.
_FINAL_FAILURE = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n"


class UpstreamPassage:
    """For a host that has been allowed. Raises SkillcellError if the proxy does not carry the connection."""

    def __init__(self, proxy: UpstreamProxy, name: str, port: int, may_send: MaySend) -> None:
        self._proxy, self._name, self._port, self._may_send = proxy, name, port, may_send
        self._target = join_host(name, port)
        self._sign_in = [f"{header}: {value}".encode() for header, value in proxy.headers.items()]

    async def carry(self, client: socket.socket, connect: Callable[[], Awaitable[socket.socket]]) -> None:
        """The browser's first bytes show what it wants. A spare connection of its never reaches the proxy."""
        loop = asyncio.get_running_loop()
        first = await loop.sock_recv(client, CHUNK_BYTES)
        head, body = list[bytes](), b""
        if first and not first.startswith(_TLS_HANDSHAKE):
            head, body = await _read_head(client, first)
            first = _written(head) + body if head else b""
        if not first:
            return
        with await connect() as upstream:
            if head and not _value(head, b"upgrade"):
                await self._forward(client, upstream, head, body)
                return
            await self._open_tunnel(upstream)
            if await self._may_send():
                await loop.sock_sendall(upstream, first)
                await relay(client, upstream, self._may_send)

    async def _open_tunnel(self, upstream: socket.socket) -> None:
        asking = [f"CONNECT {self._target} HTTP/1.1".encode(), f"Host: {self._target}".encode()]
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await asyncio.get_running_loop().sock_sendall(upstream, _written(asking + self._sign_in))
                head, _ = await _read_head(upstream)
        except TimeoutError:
            raise proxy_failed(self._proxy, self._target, f"gave no answer in {_ANSWER_SECONDS} s") from None
        except OSError:
            head = []
        if (status := self._status(head)) // 100 != 2:
            raise proxy_refused(self._proxy, self._target, status)

    async def _forward(
        self, client: socket.socket, upstream: socket.socket, head: list[bytes], body: bytes
    ) -> None:
        parts = re.fullmatch(rb"(\S+) (/\S*) (HTTP/1\.[01])", head[0])
        length = _value(head, b"content-length") or b"0"
        if not parts or not length.isdigit() or _value(head, b"transfer-encoding"):
            return  # Chromium sends no such request over HTTP/1.1.
        # The host that was allowed is the one to ask for, whatever the request's own headers say.
        host = join_host(self._name, None if self._port == 80 else self._port).encode()
        asking = [b"%s http://%s%s %s" % (parts[1], host, parts[2], parts[3]), b"Host: " + host]
        asking += [line for line in _closing(head[1:]) if not line.lower().startswith(b"host:")]
        start = _written(asking + self._sign_in) + body[: int(length)]
        try:
            await until_one_ends(
                self._send_request(client, upstream, start, int(length) - len(body)),
                self._return_answer(parts[1].decode("latin-1"), upstream, client),
            )
        except SkillcellError:
            with suppress(OSError):
                client.send(_FINAL_FAILURE)
            raise

    async def _send_request(
        self, client: socket.socket, upstream: socket.socket, data: bytes, unread: int
    ) -> None:
        """Lasts until the browser hangs up. What it sends after its one request goes nowhere."""
        loop = asyncio.get_running_loop()
        while await self._may_send():
            with suppress(BrokenPipeError, ConnectionResetError):  # An early answer must still arrive.
                await loop.sock_sendall(upstream, data)
            data = await loop.sock_recv(client, CHUNK_BYTES)
            unread -= len(data)
            if not data or unread < 0:
                return
            await asyncio.sleep(0)  # Neither call yields while data flows freely.

    async def _return_answer(self, method: str, upstream: socket.socket, client: socket.socket) -> None:
        head, rest = await _read_head(upstream)
        while (status := self._status(head)) < 200:  # Hints come before the answer, and need not arrive.
            head, rest = await _read_head(upstream, rest)
        if is_proxys_answer(status, (line.decode("latin-1").partition(":")[::2] for line in head[1:])):
            raise proxy_refused(self._proxy, self._target, status, method)
        answer = _written(_closing(head))
        if status >= 400:
            answer = self._proxy.masked(answer + await _read_error_page(upstream, head, rest))
        else:
            answer += rest
        await asyncio.get_running_loop().sock_sendall(client, answer)
        await pump(upstream, client)

    def _status(self, head: list[bytes]) -> int:
        if not (found := head and _STATUS.match(head[0])):
            raise proxy_failed(self._proxy, self._target, "hung up, or did not answer in HTTP")
        return int(found[1])


async def _read_head(source: socket.socket, data: bytes = b"") -> tuple[list[bytes], bytes]:
    """Its lines, and what came after it. There are no lines if it was cut short or too long."""
    while not (end := _END_OF_HEAD.search(data)):
        more = await asyncio.get_running_loop().sock_recv(source, CHUNK_BYTES)
        if not more or len(data) > _MAX_HEAD_BYTES:
            return [], b""
        data += more
    await asyncio.sleep(0)  # A flood of hints must not hold the loop.
    return data[: end.start()].splitlines(), data[end.end() :]


async def _read_error_page(source: socket.socket, head: list[bytes], data: bytes) -> bytes:
    """All of it, if it is as small as a proxy's own."""
    stated = _value(head, b"content-length")
    wanted = min(int(stated), _MAX_ERROR_BYTES) if re.fullmatch(rb"[0-9]{1,18}", stated) else _MAX_ERROR_BYTES
    with suppress(ConnectionResetError):
        while len(data) < wanted and (
            more := await asyncio.get_running_loop().sock_recv(source, CHUNK_BYTES)
        ):
            data += more
    return data


def _written(head: list[bytes]) -> bytes:
    return b"\r\n".join([*head, b"", b""])


def _value(head: list[bytes], name: bytes) -> bytes:
    return next((line[len(name) + 1 :].strip() for line in head if line.lower().startswith(name + b":")), b"")


def _closing(lines: list[bytes]) -> list[bytes]:
    kept = [line for line in lines if not line.lower().startswith(_ABOUT_THE_CONNECTION)]
    return [*kept, b"Connection: close"]
