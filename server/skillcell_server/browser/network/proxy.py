"""A context's egress proxy.

It speaks SOCKS5, where the browser names a host and all else is opaque bytes, so there is no HTTP
to get wrong. Each context has a listener of its own: the port says whose rules apply.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from skillcell_server.browser.network.egress import family_of
from skillcell_server.browser.network.socks import Tunnel, readable, serve_client
from skillcell_server.policy.addresses import Address

_MAX_CONNECTIONS = 128
CHUNK_BYTES = 256 * 1024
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
            task = asyncio.create_task(serve_client(client, self._tunnel))
            self._connections[task] = client
            task.add_done_callback(lambda done: self._connections.pop(done).close())


async def relay(client: socket.socket, site: socket.socket, may_send: Callable[[], Awaitable[bool]]) -> None:
    """Copy both ways until either side ends, or `may_send` says no. Browsers never half-close."""
    site.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    await until_one_ends(pump(client, site, may_send), pump(site, client))


async def until_one_ends(*copying: Coroutine[Any, Any, None]) -> None:
    tasks = [asyncio.create_task(one) for one in copying]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        # The sockets may close only once the loop has stopped watching them, even if we are cut again.
        while not all(task.done() for task in tasks):
            with suppress(asyncio.CancelledError):
                await asyncio.wait(tasks)
        failures = [failure for task in tasks if not task.cancelled() and (failure := task.exception())]
    if failures:
        raise failures[0]


async def pump(
    source: socket.socket, sink: socket.socket, may_send: Callable[[], Awaitable[bool]] | None = None
) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await loop.sock_recv(source, CHUNK_BYTES):
            if may_send and not await may_send():
                return
            # A site may answer and close while the browser still uploads; the answer must arrive.
            with suppress(BrokenPipeError, ConnectionResetError):
                await loop.sock_sendall(sink, data)
            await asyncio.sleep(0)  # Neither call yields while data flows freely.
