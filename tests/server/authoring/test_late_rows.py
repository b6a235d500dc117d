"""Rows that come by a long timer or over a WebSocket."""

import asyncio
import threading

import pytest
from aiohttp import web

from tests.server.authoring.agents import CliAgent
from tests.server.authoring.saving import run, script

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("delay", "waits"), [(3000, []), (7000, [("wait", "text=late 1")])])
def test_a_long_timer_is_waited_for_on_each_page(cli, make_site, save, delay, waits):
    pages = [1]

    def page(request):
        n = int(request.query.get("page", 1))
        more = f'<a href="/?page={n + 1}" rel=next>Next</a>' * (n < pages[0])
        return f"""<ul id=list><li>early {n}</ul>{more}<script>setTimeout(async () =>
          list.insertAdjacentHTML("beforeend", await (await fetch("/late?n={n}")).text()),
          {delay})</script>"""

    site = make_site({"/": page, "/late": lambda request: f"<li>late {request.query['n']}"})
    save(site, [("goto", site.url()), *waits, ("extract", "li", "n=", "--next", "[rel=next]")])
    assert f'browse.wait("--timers", {2 * delay})' in script(cli)
    pages[0] = 2
    assert [item["n"] for item in run(cli).json()["items"]] == ["early 1", "late 1", "early 2", "late 2"]


def test_a_poll_that_draws_the_same_rows_is_not_waited_for(cli, make_site, save):
    page = """<ul id=list><li>A<li>B</ul><script>
      setInterval(() => { list.innerHTML = "<li>A<li>B"; list.className = "polled" }, 1600)</script>"""
    site = make_site({"/": page})
    save(site, [("goto", site.url()), ("wait", ".polled"), ("extract", "li", "n=")])
    assert "timers" not in script(cli)


@pytest.fixture
def feed():
    """The port of a WebSocket that sends three rows, or at /silent none."""

    async def rows(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        for row in "BCD" * (request.path != "/silent"):
            await asyncio.sleep(0.4)
            await socket.send_str(row)
        await socket.receive()
        return socket

    loop = asyncio.new_event_loop()
    application = web.Application()
    application.router.add_get("/{name}", rows)
    runner = web.AppRunner(application, shutdown_timeout=0.1)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield runner.addresses[0][1]
    asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def test_rows_over_a_websocket_are_waited_for_and_not_saved(cli, make_site, feed):
    def page(first, path):
        return f"""<ul id=list>{first}</ul><script>new WebSocket("ws://127.0.0.1:{feed}/{path}").onmessage =
          ({{data}}) => list.insertAdjacentHTML("beforeend", "<li>" + data)</script>"""

    site = make_site(
        {"/": page("<li>A", "rows"), "/idle": page("<li>A", "silent"), "/none": page("", "silent")}
    )
    agent = CliAgent(cli)
    agent.open(site.host)

    def extract(path):
        agent.browse("goto", site.url(path))
        return cli("browse", "--bare", "extract", "li", "n=").ok()

    assert "WebSocket" not in extract("/idle").err
    assert "WebSocket open" in extract("/none").err
    done = extract("/")
    assert [item["n"] for item in done.json()["items"]] == list("ABCD")
    assert "arrive over a WebSocket" in done.err
    refused = cli.as_person("skillify", "made", "--project", "--yes")
    agent.close()
    assert refused.code == 1
    assert "The rows came over a WebSocket" in refused.err


def test_rows_that_a_click_brought_are_not_put_down_to_a_poll(cli, make_site, save):
    page = """<button onclick="asked = true">Show</button><ul id=list></ul><script>let asked
      setInterval(() => { if (asked && !list.children.length) list.innerHTML = "<li>A<li>B" },
        1600)</script>"""
    site = make_site({"/": page})
    save(site, [("goto", site.url()), ("click", "button"), ("extract", "li", "n=")])
    assert "timers" not in script(cli)
    assert run(cli).json()["count"] == 2
