"""The loopback site, in a process of its own so that it takes no time from a measured one."""

import asyncio
import socket
import subprocess
import sys
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from html import escape

from aiohttp import web

USUAL_PAGE_BYTES = 35_000  # about a news site's front page


@cache
def _page(size: int) -> bytes:
    # Long rows keep a page of megabytes from being a test of Chromium's layout.
    filler = "A line of text about a story. " * (5 if size < 1_000_000 else 300)
    row = f'<li><a href="/story">A story</a> <span hidden>{filler}</span></li>\n'
    return f"<!doctype html><title>Page</title><h1>Page</h1><ul>{row * (size // len(row))}</ul>".encode()


# The field's text is selected, until it has been copied.
_CANARY = """<textarea autofocus>WHO;</textarea><p></p><script>
const field = document.querySelector("textarea");
field.focus();
field.select();
onkeyup = event => {
  if (event.code == "KeyC") field.selectionStart = field.value.length;
  document.querySelector("p").textContent = `sent=SENT cookie=${document.cookie} field=${field.value}`;
};
</script>"""
# It sends /late only on an answer that was given after its token's revoke had returned.
_BEATING = """<p>beating<script>
const beat = async () => {
  if (await (await fetch("/beat?who=WHO")).text() == "revoked") await fetch("/late?who=WHO");
  document.querySelector("p").id = "answered";
};
setInterval(() => beat().catch(() => {}), 100);
beat();
</script>"""
_HUNGRY = """<p>hungry<script>
const kept = [];
setInterval(() => kept.length * 32 < MIB && kept.push(new Uint8Array(32 << 20).fill(1)), 50);
</script>"""
_CHANGE_HEADINGS = """<script>
const headings = document.querySelectorAll("h2");
onkeydown = () => headings.forEach((h, n) => n % 2 && (h.textContent = "Changed " + n));
</script>"""
_BUSY = (
    "".join(f"<img src=/part/{n}.svg>" for n in range(60))
    + """<script>
const fetches = Array.from({length: 20}, (_, n) => fetch(`/part/${n}`).then(answer => answer.text()));
onload = () => Promise.all(fetches).then(() => console.log("done"));
</script>"""
)
_FORM = """<h1>Notes</h1><form><label>Title <input name=title></label>
<button type=button onclick="shown.value++">Count</button> <output id=shown>0</output></form>"""
_revoked: set[str] = set()
_hits: Counter[str] = Counter()


def ask(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return str(reply.read().decode())


def _special_page(request: web.BaseRequest, who: str) -> str | None:
    match request.path:
        case "/canary":
            return _CANARY.replace("WHO", who).replace("SENT", escape(str(request.headers.get("Cookie"))))
        case "/beating":
            return _BEATING.replace("WHO", who)
        case "/beat" | "/late":
            _hits[request.path] += 1
            return "revoked" if who in _revoked else ""
        case "/revoked":
            _revoked.add(who)
            return ""
        case "/hits":
            return f"{_hits['/beat']} {_hits['/late']}"
        case "/hungry":
            return _HUNGRY.replace("MIB", str(int(request.query["mib"])))
        case "/headings":
            return (
                "".join(f"<h2>Heading {n}</h2>" for n in range(int(request.query["count"])))
                + _CHANGE_HEADINGS
            )
        case "/form":
            return _FORM
        case "/busy":
            return _BUSY
        case "/favicon.ico":
            return ""
    return None


async def _answer(request: web.BaseRequest) -> web.Response:
    who = escape(request.query.get("who", ""))
    if (page := _special_page(request, who)) is not None:
        return web.Response(
            text=page, content_type="text/html", headers={"Set-Cookie": f"who={who}"} if who else {}
        )
    if request.path.startswith("/part/"):
        return web.Response(text='<svg xmlns="http://www.w3.org/2000/svg"/>', content_type="image/svg+xml")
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
