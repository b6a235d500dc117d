"""An allowed write arrives, or the caller hears that it may not have."""

import asyncio
import threading

import pytest

from skillcell.errors import Reason
from skillcell_server.policy.fates import Fate
from tests.support.engine import until

PAGE = """<script>
  const post = (to, more) => fetch(to, {method: 'POST', body: '[]', mode: 'no-cors', ...more});
  const act = (name) => fetch('/act', {method: 'POST', body: '[]',
    headers: {'Next-Action': name, 'X-Request-Id': Math.random()}});
  var halt = new AbortController();
</script>
<form method=post action=/form onsubmit="post('/beat')"><button id=form>Go</button></form>
<button id=timed onclick="halt = new AbortController(); post('/save', {signal: halt.signal})">Go</button>
<button id=chain onclick="post('/save').then(() => post('/act'))">Go</button>
<button id=refused onclick="post('/save')">Go</button>"""


@pytest.fixture
def site(make_site):
    return make_site({"/": PAGE, "/form": "<h1>Saved", "/save": "", "/act": ""}, name="home.localhost")


async def test_a_heartbeat_that_a_save_drops_is_a_warning(open_guarded, site):
    site.pages["/"] = PAGE.replace("post('/beat')", "setTimeout(() => post('/beat'), 50)")
    browser = await open_guarded(site)

    async def person(held, _picture):
        if held.url.endswith("/form"):
            await until(lambda: browser.journal.count == 2)
        else:
            await browser.page.wait_for_url("**/form")
        return "approved"

    browser.answer = person
    await browser("click", "#form")
    await browser.session.finish()
    assert (len(site.hits("/form")), site.hits("/beat")) == (1, [])
    assert f"POST {site.url('/beat')} was not sent" in browser.warned[0]


async def test_a_write_that_was_given_up_fails_the_run_until_it_is_sent(open_guarded, site):
    browser = await open_guarded(site)

    def too_late(answer):
        async def person(*_):
            async with browser.page.expect_event("requestfailed"):
                await browser.page.evaluate("halt.abort()")
            await browser.page.evaluate("fetch('/')")
            return answer

        return person

    browser.answer = too_late("granted")
    await browser("click", "#timed")
    assert "was not sent" in browser.warned[0]
    browser.answer = too_late("approved")
    assert (await browser.error("click", "#timed")).reason is Reason.TARGET_CHANGED
    with pytest.raises(Exception, match="was not sent"):
        await browser.session.finish()
    browser.answer = "approved"
    await browser("click", "#timed")
    await browser.session.finish()
    assert len(site.hits("/save")) == 1


async def test_a_runs_end_waits_for_a_declared_write_and_tells_of_one_that_failed(open_guarded, site):
    answer = threading.Event()
    site.pages["/slow"] = lambda _: "" if answer.wait(20) else "late"
    browser = await open_guarded(site, writes=["POST /slow", "POST /save"])
    await browser("hover", "#form")
    await browser.page.evaluate("void post('/slow')")
    await until(lambda: site.hits("/slow") and browser.fates("/slow"))
    ending = asyncio.ensure_future(browser.session.finish())
    await browser.page.evaluate("fetch('/').then(() => 1)")
    assert not ending.done()
    answer.set()
    await ending
    assert browser.warned == []

    browser.session.guarded.stop_sending()
    await browser("click", "#refused")
    await until(lambda: browser.warned)
    assert f"POST {site.url('/save')} was allowed, but the request failed" in browser.warned[0]


async def test_a_command_that_fails_halfway_names_what_it_sent(open_guarded, site):
    browser = await open_guarded(site)

    async def person(held, _picture):
        return "approved" if held.url.endswith("/save") else None

    browser.answer = person
    assert (await browser.error("click", "#chain")).reason is Reason.APPROVAL_DENIED
    assert browser.warned[0].startswith(f"POST {site.url('/save')} was sent, although `click` failed")
    assert (len(site.hits("/save")), site.hits("/act")) == (1, [])


async def test_a_write_that_names_another_action_in_a_header_is_no_repeat(open_guarded, site):
    site.pages["/"] += """<script>act('list')</script>
        <button id=list onclick="act('list')">Go</button><button id=wipe onclick="act('wipe')">Go</button>"""
    browser = await open_guarded(site)
    await until(lambda: site.hits("/act"))
    await browser("click", "#list")
    await browser.error("click", "#wipe")
    assert browser.fates("/act") == [Fate.UNTOUCHED, Fate.REPEAT, Fate.DENIED]
    assert [request.headers["Next-Action"] for request in site.hits("/act")] == ["list", "list"]


@pytest.mark.slow
async def test_a_touched_pages_frames_cannot_send_as_it_leaves(open_guarded, site, make_site):
    other = make_site({"/": ""}, name="other.localhost")
    parting = """<script>onpagehide = () => {
        const post = () => fetch('/unload', {method: 'POST', keepalive: true});
        for (const until = Date.now() + 300; Date.now() < until;); post(); }</script>"""
    site.pages["/frame"] = other.pages["/frame"] = parting
    site.pages["/framed"] = (
        f"<p>Hi</p>{parting}<iframe src=/frame></iframe><iframe src={other.url('/frame')}>"
    )
    browser = await open_guarded(site, other)
    browser.answer = "blocked"

    async def open_framed():
        await browser("goto", site.url("/framed"))
        await browser.page.wait_for_load_state()
        await browser("hover", "p")

    for leave_to in (site, other):
        await open_framed()
        await browser("goto", leave_to.url())
    await open_framed()
    assert browser.fates("/unload")
    assert not any(fate.goes for fate in browser.fates("/unload"))

    async with browser.page.expect_event("close"):
        await browser.session.close()
        browser.session.guarded.release()
    assert site.hits("/unload") == other.hits("/unload") == []


async def test_a_released_page_sends_nothing_though_no_session_is_guarded(open_guarded, site, monkeypatch):
    browser = await open_guarded(site, writes=["POST /save"])
    from_frame = """() => {
        const frame = document.body.appendChild(document.createElement('iframe'));
        const sending = frame.contentWindow.fetch(origin + '/save', {method: 'POST'});
        return sending.then(() => 'sent', () => 'failed');
    }"""
    assert await browser.page.evaluate(from_frame) == "sent"
    context, tried = browser.session.guarded.context, asyncio.Event()
    close = context.close

    async def close_late(**options):
        await tried.wait()
        await close(**options)

    monkeypatch.setattr(context, "close", close_late)
    browser.session.guarded.release()
    try:
        assert await browser.page.evaluate(from_frame) == "failed"
        assert await browser.page.evaluate("post('/save').catch(() => 'failed')") == "failed"
    finally:
        tried.set()
    assert len(site.hits("/save")) == 1
