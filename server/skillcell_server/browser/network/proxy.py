"""A context's egress proxy.

It speaks SOCKS5, where the browser names a host and all else is opaque bytes, so there is no HTTP
to get wrong. Each context has a listener of its own: the port says whose rules apply.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address

from skillcell.hosts import join_host, split_host
from skillcell_server.browser.network.egress import family_of
from skillcell_server.policy.addresses import Address

Accept = Callable[[], Awaitable[None]]
# Given a name, a port, the browser's socket and a way to say yes. Returning without a yes refuses.
Tunnel = Callable[[str, int, socket.socket, Accept], Awaitable[None]]

_VERSION, _CONNECT = 5, 1
_IPV4, _NAME, _IPV6 = 1, 3, 4
_NO_AUTHENTICATION = b"\x05\x00"
_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_HANDSHAKE_SECONDS = 30
_MAX_CONNECTIONS = 128
_CHUNK_BYTES = 256 * 1024
_ACCEPT_PAUSE_SECONDS = 0.1


class Proxy:
    """Refuses everything before `open` and after `cut`."""

    def __init__(self, address: Address) -> None:
        self._listener = socket.create_server((str(address), 0), family=family_of(address))
        self._listener.setblocking(False)
        self.endpoint: tuple[Address, int] = (address, self._listener.getsockname()[1])
        self._tunnel: Tunnel | None = None
        self._connections: dict[asyncio.Task[None], socket.socket] = {}
        self._accepting = asyncio.create_task(self._accept_forever())

    def open(self, tunnel: Tunnel) -> None:
        self._tunnel = tunnel

    def refuse_new(self) -> None:
        self._tunnel = None

    def cut(self) -> None:
        """The port stays taken, or a context that is still closing could meet another's proxy on it."""
        self._tunnel = None
        for task in self._connections:
            task.cancel()

    async def aclose(self) -> None:
        self.cut()
        self._accepting.cancel()
        await asyncio.wait([self._accepting, *self._connections])
        self._listener.close()

    async def _accept_forever(self) -> None:
        while True:
            await readable(self._listener)
            try:
                client, _ = self._listener.accept()
            except OSError:  # Out of descriptors, or the browser gave up first.
                await asyncio.sleep(_ACCEPT_PAUSE_SECONDS)
                continue
            if self._tunnel is None or len(self._connections) >= _MAX_CONNECTIONS:
                client.close()
                continue
            task = asyncio.create_task(_serve(client, self._tunnel))
            self._connections[task] = client
            task.add_done_callback(lambda done: self._connections.pop(done).close())


async def _serve(client: socket.socket, tunnel: Tunnel) -> None:
    send = partial(asyncio.get_running_loop().sock_sendall, client)
    with suppress(OSError, ValueError):
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        async with asyncio.timeout(_HANDSHAKE_SECONDS):
            name, port = await read_target(partial(_receive, client), send)
        await tunnel(name, port, client, partial(send, _GRANTED))


async def read_target(
    receive: Callable[[int], Awaitable[bytes]], send: Callable[[bytes], Awaitable[None]]
) -> tuple[str, int]:
    """The client's half of RFC 1928, up to its request. Raises ValueError for all but a CONNECT."""
    version, method_count = await receive(2)
    if version != _VERSION or 0 not in await receive(method_count):
        raise ValueError("not SOCKS5 without authentication")
    await send(_NO_AUTHENTICATION)
    version, command, _, kind = await receive(4)
    if (version, command) != (_VERSION, _CONNECT) or kind not in (_IPV4, _NAME, _IPV6):
        raise ValueError("not a CONNECT")
    if kind == _NAME:
        text = (await receive((await receive(1))[0])).decode("ascii")
    else:
        text = str(ip_address(await receive(4 if kind == _IPV4 else 16)))
    port = int.from_bytes(await receive(2), "big")
    return split_host(join_host(text, port))[0], port


async def _receive(source: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        more = await asyncio.get_running_loop().sock_recv(source, count - len(data))
        if not more:
            raise ValueError("the client hung up")
        data += more
    return data


async def readable(source: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(source.fileno(), ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(source.fileno())


async def relay(client: socket.socket, site: socket.socket, may_send: Callable[[], Awaitable[bool]]) -> None:
    """Copy both ways until either side ends, or `may_send` says no. Browsers never half-close."""
    site.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    pumps = [asyncio.create_task(_pump(client, site, may_send)), asyncio.create_task(_pump(site, client))]
    try:
        await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for pump in pumps:
            pump.cancel()
        # The sockets may close only once the loop has stopped watching them, even if we are cut again.
        while not all(pump.done() for pump in pumps):
            with suppress(asyncio.CancelledError):
                await asyncio.wait(pumps)


async def _pump(
    source: socket.socket, sink: socket.socket, may_send: Callable[[], Awaitable[bool]] | None = None
) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await loop.sock_recv(source, _CHUNK_BYTES):
            if may_send and not await may_send():
                return
            # A site may answer and close while the browser still uploads; the answer must arrive.
            with suppress(BrokenPipeError, ConnectionResetError):
                await loop.sock_sendall(sink, data)
            await asyncio.sleep(0)  # Neither call yields while data flows freely.
