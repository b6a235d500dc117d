"""The table of fates, on real pages: each row is judged by what the site received."""

import asyncio

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands import navigation
from skillcell_server.policy.fates import Fate
from tests.support.engine import until
from tests.support.site import Response, redirect


def post(path, body="a=1", more=""):
    return (
        f"fetch('{path}', {{method: 'POST', body: '{body}', mode: 'no-cors', credentials: 'include',"
        + f" {more}}})"
    )


@pytest.fixture
def site(make_site):
    shown = "then(() => out.textContent = 'Done')"
    front = f"""<p id=out></p><script>{post("/poll")}</script>
        <button id=poll onclick="{post("/poll")}">Again</button>
        <button id=other onclick="{post("/poll", "a=2")}">Other</button>
        <button id=save onclick="{post("/save")}.{shown}">Go</button>
        <button id=delete onclick="{post("/item")}">Delete</button>
        <button id=two onclick="{post("/save")}; {post("/item")}">Both</button>
        <button id=leave onclick="onpagehide = () => {post("/unload", more="keepalive: true")}">Arm</button>
        <script>stop = new AbortController()</script>
        <button id=timed onclick="{post("/save", more="signal: stop.signal")}">Go</button>
        <button id=scripted onclick="location = '/next?scripted'">Go</button>
        <button id=window onclick="window.open('/next?window')">Go</button>
        <a id=link href=/next?link>Next</a> <a id=blank target=_blank href=/next?blank>Next</a>
        <form action=/next><input type=hidden name=get><button id=get>Go</button></form>
        <form method=post action=/form enctype=multipart/form-data>
            <input name=title value=Hello><input type=file name=file><button id=form>Go</button></form>
        <form method=post action=/result><button id=result>Go</button></form>"""
    pages = {
        "/": front,
        "/save": "",
        "/form": redirect("/next?posted", 303),
        "/result": "<h1>Result</h1>",
        "/next": "<script>fetch('/loaded/' + location.search.match(/[a-z]+/), {method: 'POST'})</script>",
    }
    return make_site(pages, name="home.localhost")


async def fate_at(browser, path):
    return (await until(lambda: browser.fates(path), 20))[-1]


@pytest.mark.slow
async def test_an_untouched_page_sends_and_a_touched_one_only_repeats(open_guarded, site):
    browser = await open_guarded(site)
    await until(lambda: site.hits("/poll"))
    await browser("click", "#poll")
    assert browser.fates("/poll") == [Fate.UNTOUCHED, Fate.REPEAT]
    error = await browser.error("click", "#other")
    assert error.reason is Reason.APPROVAL_DENIED
    assert [request.body for request in site.hits("/poll")] == [b"a=1", b"a=1"]
    assert (browser.held[0].rules, browser.held[0].page_url) == (("POST /poll",), site.url())

    await browser("text")  # A browse goes on after a no, and a run does not end well.
    with pytest.raises(SkillcellError, match="said no"):
        await browser.session.finish()


@pytest.mark.slow
async def test_only_a_plain_link_or_a_get_form_leads_to_an_untouched_page(open_guarded, site):
    browser = await open_guarded(site, writes=["POST /form", "block POST /poll"])
    browser.answer = "blocked"
    ways = {
        "link": "link",
        "get": "get",
        "scripted": "scripted",
        "form": "posted",
        "blank": "blank",
        "window": "window",
    }
    for button, name in ways.items():
        await browser("goto", site.url())
        await browser("click", f"#{button}")
        plain = name in ("link", "get", "blank")
        assert await fate_at(browser, f"/loaded/{name}") is (Fate.UNTOUCHED if plain else Fate.BLOCKED), name
    for command in ("goto", "newtab"):
        await browser(command, site.url(f"/next?{command}"))
        assert await fate_at(browser, f"/loaded/{command}") is Fate.UNTOUCHED
    await until(lambda: site.hits("/loaded/newtab"))
    sent = {request.path for request in site.requests if request.method == "POST"}
    assert sent == {"/form", *(f"/loaded/{name}" for name in ("link", "get", "blank", "goto", "newtab"))}


async def test_a_form_cannot_borrow_an_untouched_tab(open_guarded, site):
    site.pages["/"] = """<a id=open target=side href=/result>Look</a>
        <form method=post action=/save target=side><button id=go>Go</button></form>"""
    browser = await open_guarded(site)
    browser.answer = "blocked"
    await browser("click", "#open")
    await browser("click", "#go")
    assert await fate_at(browser, "/save") is Fate.BLOCKED
    assert site.hits("/save") == []


async def test_a_page_that_an_action_loads_in_an_open_tab_is_touched(open_guarded, site):
    site.pages["/"] = """<a id=open target=side href=/next?plain>Look</a>
        <button id=go onclick="window.open('/next?led', 'side')">Go</button>"""
    browser = await open_guarded(site)
    browser.answer = "blocked"
    await browser("click", "#open")
    assert await fate_at(browser, "/loaded/plain") is Fate.UNTOUCHED
    await browser("click", "#go", tab=1)
    assert await fate_at(browser, "/loaded/led") is Fate.BLOCKED
    assert site.hits("/loaded/led") == []


async def test_an_untouched_pages_frames_and_workers_send_after_an_earlier_action(
    open_guarded, site, make_site
):
    other = make_site({"/": f"<script>{post('/foreign')}</script>"}, name="other.localhost")
    site.pages["/worker.js"] = Response(post("/worker"), headers={"Content-Type": "text/javascript"})
    site.pages[
        "/busy"
    ] = f"""<iframe src={other.url()}></iframe><iframe srcdoc="<script>{post("/frame")}</script>">
        </iframe><script>new Worker('/worker.js'); navigator.sendBeacon('/beacon')</script>"""
    browser = await open_guarded(site)
    await browser("hover", "#save")
    await browser("goto", site.url("/busy"))
    for path in ("/foreign", "/frame", "/beacon", "/worker"):
        assert await fate_at(browser, path) is Fate.UNTOUCHED, path


@pytest.mark.slow
async def test_the_time_for_an_element_or_a_page_stands_still_for_the_person(open_guarded, site, monkeypatch):
    monkeypatch.setattr(navigation, "_NAVIGATION_MS", 2000)
    browser = await open_guarded(site, command_seconds=2.5)
    browser.person = browser.yes

    async def slow_yes(*_):
        await asyncio.sleep(3)  # Longer than any of the limits.
        return "approved"

    await browser("hover", "#save")
    browser.answer = slow_yes
    await browser.page.evaluate("setTimeout(() => save.click(), 200)")
    await browser("wait", "text=Done", "1500")
    assert (await browser("goto", site.url("/result?_method=PUT"))).endswith("(200)")
    assert len(site.hits("/save")) == len(site.hits("/result")) == 1


@pytest.mark.slow
async def test_a_touched_page_cannot_send_as_it_unloads_or_closes(open_guarded, site):
    browser = await open_guarded(site)
    browser.answer = "blocked"
    for leaving in (("goto", site.url("/next?goto")), ("click", "#link"), ("closetab",)):
        await browser("newtab", site.url())
        await browser("click", "#leave")
        before = len(browser.held)
        await browser(*leaving)
        await until(lambda: len(browser.held) > before, 20)  # noqa: B023
    assert site.hits("/unload") == []
    assert {held.url for held in browser.held} == {site.url("/unload")}

    browser.answer = "approved"
    await browser("goto", site.url())
    await browser("click", "#leave")
    await browser("goto", site.url("/next?goto"))
    await until(lambda: site.hits("/unload"))


async def test_a_held_form_is_sent_once_as_it_was_shown(open_guarded, site):
    browser, pictures = await open_guarded(site, writes=["POST /loaded/*"], command_seconds=5), []
    browser.files["/a.bin"] = bytes(range(256)) * 1000

    async def person(_held, picture):
        assert site.hits("/form") == []
        assert browser.session.state.deadline.is_paused
        pictures.append(await picture())
        return "approved"

    browser.answer = person
    await browser("upload", "[type=file]", "/a.bin")
    await browser("click", "#form")
    assert await browser("url") == site.url("/next?posted")
    (held,), (request,) = browser.held, site.hits("/form")
    assert held.body == request.body
    assert browser.files["/a.bin"] in held.body
    assert pictures[0].startswith(b"\x89PNG")
    entry = next(entry for entry in browser.journal.since(0) if entry.is_navigation)
    assert (entry.command, entry.status, entry.redirect) == ("click", 303, site.url("/next?posted"))


async def test_a_yes_at_the_gate_covers_the_write_and_a_reload_is_judged_again(open_guarded, site):
    browser = await open_guarded(site)
    browser.person = browser.yes
    await browser("click", "#delete")
    assert (browser.fates("/item"), len(browser.asked), browser.held) == ([Fate.GATE], 1, [])
    assert (await browser.error("click", "#save")).reason is Reason.APPROVAL_DENIED
    assert (await browser.error("click", "#result")).reason is Reason.APPROVAL_DENIED
    assert site.hits("/save") == site.hits("/result") == []
    override = await browser.error("goto", site.url("/item?_method=DELETE"))
    assert (override.reason, browser.held[-1].method) == (Reason.APPROVAL_DENIED, "DELETE")
    assert len(site.hits("/item")) == 1


async def test_a_write_between_commands_holds_up_the_next_one_and_the_end(open_guarded, site):
    browser, answer = await open_guarded(site), asyncio.Event()

    async def person(*_):
        await answer.wait()
        return "approved"

    browser.answer = person
    await browser("hover", "#save")
    for count, waiter in enumerate((lambda: browser("url"), browser.session.finish), 1):
        answer.clear()
        await browser.page.evaluate("save.click()")
        await until(lambda: len(browser.held) == count)  # noqa: B023
        waiting = asyncio.ensure_future(waiter())
        await browser.page.evaluate("1")
        assert not waiting.done()
        answer.set()
        await waiting
        assert len(site.hits("/save")) == count
    assert [held.command for held in browser.held] == ["", ""]


async def test_a_no_covers_what_waits_behind_it_and_a_write_given_up_is_an_error(open_guarded, site):
    browser = await open_guarded(site)

    async def slow_no(*_):
        await until(lambda: browser.journal.count == 3)

    await until(lambda: site.hits("/poll"))
    browser.answer = slow_no
    await browser.error("click", "#two")
    assert len(browser.held) == 1
    assert {*browser.fates("/save"), *browser.fates("/item")} == {Fate.DENIED, Fate.UNANSWERED}

    async def too_late(*_):
        async with browser.page.expect_event("requestfailed"):
            await browser.page.evaluate("stop.abort()")
        await browser.page.evaluate("fetch('/')")
        return "approved"

    browser.answer = too_late
    assert "was not sent" in (await browser.error("click", "#timed")).message
    assert site.hits("/save") == site.hits("/item") == []


async def test_another_site_gets_an_untouched_pages_write_only_without_its_cookies(open_guarded, make_site):
    other = make_site({"/": Response(headers={"Set-Cookie": "id=1"})}, name="other.localhost")
    site = make_site({"/": f"<p>Hi<script>{post(other.url('/collect'))}</script>"}, name="home.localhost")
    browser = await open_guarded(site, other)
    browser.answer = "blocked"
    assert await fate_at(browser, "/collect") is Fate.UNTOUCHED
    await until(lambda: other.hits("/collect"))
    await browser("goto", other.url())
    await browser("goto", site.url())
    await until(lambda: len(browser.fates("/collect")) == 2)
    await browser("hover", "p")
    await browser.page.evaluate(post(other.url("/between")) + ".catch(() => {})")
    assert await fate_at(browser, "/between") is Fate.THIRD_PARTY
    assert [request.path for request in other.requests if request.method == "POST"] == ["/collect"]


async def test_a_frames_write_is_judged_by_its_own_session(open_guarded, lease, make_site):
    frame = f'<iframe srcdoc="<button onclick=&quot;{post("/save")}&quot;>Go</button>"></iframe>'
    site = make_site({"/": frame})
    strict, declared = await open_guarded(site), await open_guarded(site, writes=["POST /save"])
    sign_in = await lease()
    await sign_in.page.goto(site.url())
    for browser in (strict, declared):
        await browser("frame", "iframe")
    await strict.error("click", "button")
    assert site.hits("/save") == []
    await declared("click", "button")
    await sign_in.page.frame_locator("iframe").locator("button").click()
    await until(lambda: len(site.hits("/save")) == 2)
    assert (strict.fates("/save"), declared.fates("/save")) == ([Fate.DENIED], [Fate.DECLARED])


@pytest.mark.slow
async def test_a_held_write_is_not_sent_when_the_guard_loses_the_browser(open_guarded, make_engine, site):
    engine = make_engine()
    browser = await open_guarded(site, on=engine)
    browser.answer = lambda *_: asyncio.Event().wait()
    await browser("hover", "#save")
    await browser.page.evaluate("void fetch('/save', {method: 'POST'}).catch(() => self.failed = true)")
    await until(lambda: browser.held)
    instance = engine._current
    instance.give_up, give_up = lambda: None, instance.give_up  # As if the server were slow to notice.
    await instance._session.detach()
    await until(lambda: site.hits("/save") or browser.page.evaluate("self.failed"))
    give_up()
    assert site.hits("/save") == []
