"""SOCKS5, up to the host that the browser asks for. The tunnel then decides whether it may be reached."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address

from skillcell.hosts import join_host, split_host

Accept = Callable[[], Awaitable[None]]
# Given a name, a port, the browser's socket and a way to say yes. Returning without a yes refuses.
Tunnel = Callable[[str, int, socket.socket, Accept], Awaitable[None]]
_VERSION, _CONNECT = 5, 1
_IPV4, _NAME, _IPV6 = 1, 3, 4
_NO_AUTHENTICATION = b"\x05\x00"
_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_HANDSHAKE_SECONDS = 30


async def serve_client(client: socket.socket, tunnel: Tunnel) -> None:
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
