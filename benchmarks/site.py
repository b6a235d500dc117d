"""The loopback site, in a process of its own so that it takes no time from a measured one."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from aiohttp import web

USUAL_PAGE_BYTES = 35_000  # about a news site's front page


@cache
def _page(size: int) -> bytes:
    # Long rows keep a page of megabytes from being a test of Chromium's layout.
    filler = "A line of text about a story. " * (5 if size < 1_000_000 else 300)
    row = f'<li><a href="/story">A story</a> <span hidden>{filler}</span></li>\n'
    return f"<!doctype html><title>Page</title><h1>Page</h1><ul>{row * (size // len(row))}</ul>".encode()


async def _answer(request: web.BaseRequest) -> web.Response:
    if who := request.query.get("enter"):
        return web.Response(text="<p>in", content_type="text/html", headers={"Set-Cookie": f"who={who}"})
    if request.path == "/me":
        return web.Response(text=f"<p>{request.headers.get('Cookie')}", content_type="text/html")
    if request.path == "/hang":
        await asyncio.Event().wait()
    return web.Response(
        body=_page(int(request.query.get("size", USUAL_PAGE_BYTES))), content_type="text/html"
    )


async def _serve(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    await loop.create_server(
        web.Server(_answer, handler_cancellation=True), sock=socket.socket(fileno=descriptor)
    )
    await loop.run_in_executor(None, sys.stdin.read)  # ends with its parent


@contextmanager
def running_site() -> Iterator[str]:
    """Yields its origin."""
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]):
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1])))
