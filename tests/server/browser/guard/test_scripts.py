"""What a guarded session that may run JavaScript can reach, and what a profile keeps of it."""

import re

import pytest

from skillcell.errors import Reason
from skillcell_server.policy.fates import Fate
from skillcell_server.profiles.after_script import AfterScript
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.transfer import capture
from tests.support.engine import until
from tests.support.remote import remote_engine
from tests.support.site import Response

SCRIPT = {"script": True, "websockets": False}
OPEN_SOCKETS = """
const attempt = (url) => new Promise((done) => { new WebSocket(url).onclose = () => done(); });
const inWorker = (url) => new Promise((done) => {
  new Worker(URL.createObjectURL(new Blob([`(${attempt})('${url}').then(postMessage)`]))).onmessage = done;
});
await Promise.all(URLS.flatMap((url) => [attempt(url), inWorker(url)]));
"""


def open_sockets(site):
    hosts = (site.host, "127.0.0.1", "localhost", "[::ffff:127.0.0.1]")
    return OPEN_SOCKETS.replace("URLS", str([f"ws://{host}:{site.port}/socket" for host in hosts]))


async def test_a_script_ends_every_allowance_but_the_declared(open_guarded, make_site):
    poll = "fetch('/poll', {method: 'POST'})"
    site = make_site({"/": f'<button onclick="{poll}">Delete</button><script>{poll}</script>'})
    browser = await open_guarded(site, writes=["POST /save"], guard=SCRIPT)
    await until(lambda: site.hits("/poll"))
    assert await browser("js", "(await fetch('/save', {method: 'POST'})).status") == "404"
    swallowed = await browser.error("js", f"await {poll}.catch(() => 'fine')")
    unawaited = await browser.error("js", f"void {poll}")
    browser.person = browser.yes
    after_a_yes = await browser.error("click", "button")
    assert {error.reason for error in (swallowed, unawaited, after_a_yes)} == {Reason.APPROVAL_DENIED}
    browser.answer = "blocked"
    await browser("goto", site.url())
    await until(lambda: len(browser.fates("/poll")) == 5)
    assert browser.fates("/poll")[-1] is Fate.BLOCKED
    assert (len(site.hits("/poll")), len(site.hits("/save"))) == (1, 1)


async def test_after_a_script_only_hosts_and_resources_are_reached(open_guarded, make_site):
    cdn, other = (make_site({"/": ""}, name=f"{name}.localhost") for name in ("cdn", "other"))
    other.pages["/open"] = other.hang
    page = (
        f"<script>self.cut = fetch('{other.url('/open')}', {{mode: 'no-cors'}}).catch(() => 'cut')</script>"
    )
    site = make_site({"/": page}, name="home.localhost")
    browser = await open_guarded(site, resources=[cdn], guard=SCRIPT)
    await until(lambda: other.hits("/open"))
    assert await browser("js", "await cut") == "cut"
    assert browser.warned.pop().startswith(f"The connections to other.localhost:{other.port} were cut")
    for place, outcome in ((cdn, "reached"), (other, "blocked")):
        reach = f"fetch('{place.url()}', {{mode: 'no-cors'}}).then(() => 'reached', () => 'blocked')"
        assert await browser("js", reach) == outcome
    assert (len(cdn.hits("/")), len(other.hits("/"))) == (1, 0)
    assert [warning.split()[0] for warning in browser.warned] == [f"other.localhost:{other.port}"]


async def test_no_websocket_opens_unless_it_is_declared(open_guarded, make_site):
    site = make_site({"/": "<p>Hi"}, name="home.localhost")
    browser = await open_guarded(site, guard=SCRIPT)
    await browser.page.evaluate(f"async () => {{ {open_sockets(site)} }}")
    await browser("js", open_sockets(site))
    assert site.hits("/socket") == []
    assert "`- WS`" in browser.warned[0]

    declared = await open_guarded(site, guard=SCRIPT | {"websockets": True})
    await declared("js", open_sockets(site))
    assert {request.headers["Host"] for request in site.hits("/socket")} == {f"{site.host}:{site.port}"}


async def test_a_streamed_body_is_never_taken_for_a_declared_one(open_guarded, make_site):
    browser = await open_guarded(make_site({"/": "<p>Hi"}), writes=["POST /save"], guard=SCRIPT)
    stream = "new ReadableStream({start: (to) => to.enqueue(new Uint8Array(1))})"
    await browser.error("js", f"await fetch('/save', {{method: 'POST', duplex: 'half', body: {stream}}})")
    assert (browser.held[0].body_known, browser.held[0].rules) == (False, ())


async def test_after_a_script_a_profile_keeps_only_what_set_cookie_did(open_guarded, make_site):
    def setting(*cookies):
        return Response(headers={"Set-Cookie": list(cookies)})

    pages = {
        "/": setting("kept=1", "removed=1", "ended=1"),
        "/set": setting("new=1", "token=2; HttpOnly", "overwritten=1", "ended=; Max-Age=0"),
        "/fetched": setting("fetched=1"),
    }
    site = make_site(pages, name="home.localhost")
    browser = await open_guarded(site, guard=SCRIPT)
    guarded = browser.session.guarded
    await browser.page.evaluate("localStorage.before = 1")
    before = await capture(guarded.context, ProfileState())
    after_script = AfterScript(guarded.context, before)
    guarded.network.on_set_cookie = after_script.note
    await browser("fetch", site.url("/fetched"))
    planted = ("kept=2", "overwritten=2", "planted=1", "removed=; max-age=0")
    script = "".join(f"document.cookie = '{cookie}';" for cookie in planted)
    await browser("js", f"await fetch('/set'); localStorage.work = 1; {script}")
    kept = await after_script.kept(await capture(guarded.context, before))
    cookies = {cookie["name"]: cookie["value"] for cookie in kept.cookies}
    assert cookies == {"kept": "1", "removed": "1", "new": "1", "token": "2", "fetched": "1"}
    assert [item["name"] for item in kept.origins[0]["localStorage"]] == ["before"]


async def test_reports_are_off_along_with_all_that_playwright_turns_off(lease):
    session = await (await lease()).context.browser.new_browser_cdp_session()
    command_line = (await session.send("SystemInfo.getInfo"))["commandLine"]
    await session.detach()
    *earlier, last = (
        set(names.split(",")) for names in re.findall(r"--disable-features=(\S+)", command_line)
    )
    assert last >= {"Reporting"}.union(*earlier)


@pytest.mark.slow
async def test_a_remote_browser_holds_writes_and_opens_no_websocket(open_guarded, make_site, tmp_path):
    site = make_site({"/": "<iframe srcdoc=Hi></iframe>"}, name="home.localhost")
    async with remote_engine(tmp_path) as remote:
        browser = await open_guarded(site, guard=SCRIPT, on=remote)
        await browser("js", open_sockets(site))
        save = f"(await frames[0].fetch('{site.url('/save')}', {{method: 'POST'}})).status"
        await browser.error("js", save)
        assert site.hits("/save") == site.hits("/socket") == []
        browser.answer = "approved"
        assert await browser("js", save) == "404"
