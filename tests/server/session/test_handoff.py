"""What happens to a session while a person has its page. The site counts what it really received."""

import asyncio

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.console_pb2 import POINTER_KIND_DOWN, POINTER_KIND_UP, Pointer, ViewInput
from skillcell_server.base.clock import Clock
from skillcell_server.policy.write_rules import GuardRules
from tests.support.browser import Browser
from tests.support.engine import until

CODE = "271828"
# It sends each key, logs it, and shows the code in groups.
FIELD = """<input id=code autofocus oninput="fetch('/key?so_far=' + value); console.log(value.slice(-3))">
<script>code.focus()</script>"""
BOXES = "<input maxlength=1 oninput='nextElementSibling.focus()'>" * 6


def keys(text):
    return [ViewInput(text=character) for character in text]


def click(x, y):
    return [ViewInput(pointer=Pointer(kind=kind, x=x, y=y)) for kind in (POINTER_KIND_DOWN, POINTER_KIND_UP)]


@pytest.fixture
def guarded_browser(lease):
    async def open_(site, person):
        written = []
        guarded = await lease(site.host, record=True, guard=GuardRules(guarded=True))
        browser = Browser(guarded, on_write=written.append)
        browser.written, browser.warned = written, guarded.warned
        browser.session.ask_for_handoff = lambda _message, _url, view: person(view)
        await browser("goto", site.url())
        return browser

    return open_


async def does(view, *inputs):
    for event in inputs:
        await view.send(event)


async def test_a_persons_write_goes_and_nothing_keeps_what_they_typed(make_site, guarded_browser):
    form = f"<form method=post action=/verify>{FIELD.replace('id=code', 'id=code name=answer')}</form>"
    site = make_site({"/": form, "/verify": lambda got: f"Took {got.form['answer']}{form}"})

    async def person(view):
        await does(view, *keys("7182x"), ViewInput(key="Backspace"), *keys("8"), ViewInput(key="Home"))
        await does(view, *keys("2"), ViewInput(key="Enter"))
        await until(lambda: site.hits("/verify"))
        assert b"so_far=7" not in await browser.session.recording()

    browser = await guarded_browser(site, person)
    await browser("click", "#code")
    await browser("network", "--capture")
    assert await browser("handoff", "Type", "the code") == f"Resumed at {site.url('/verify')}"
    assert [hit.form for hit in site.hits("/verify")] == [{"answer": CODE}]
    assert site.hits("/key")
    assert await browser("text") == "Took [redacted]"
    kept = [await browser(*words.split()) for words in ("console", "network", "network --bodies")]
    recording = (await browser.session.recording()).decode()
    assert "Took [redacted]" in recording
    assert not [word for word in ("7182", "so_far=7", "answer=%5B", '"POST"') if word in recording]
    assert not [text for text in kept if "182" in text.replace(str(site.port), "") or "/key" in text]
    assert [(one.method, one.shown_url, one.fate) for one in browser.written] == [
        ("POST", site.url(), "person")
    ]

    await browser("fill", "#code", "more")
    assert (await browser.error("press", "Enter")).reason is Reason.APPROVAL_NEEDED
    assert len(site.hits("/verify")) == 1


async def test_the_guard_holds_until_the_person_acts(make_site, guarded_browser):
    site = make_site({"/": "<button>Next</button>"})

    async def person(view):
        await does(view, ViewInput(pointer=Pointer(kind=1, x=5, y=5)))
        await browser.page.evaluate("fetch('/late', {method: 'POST'}).catch(() => {})")

    browser = await guarded_browser(site, person)
    await browser("click", "button")
    assert (await browser.error("handoff")).reason is Reason.APPROVAL_NEEDED
    assert not site.hits("/late")


async def test_a_tab_that_the_person_cannot_see_stays_guarded(make_site, guarded_browser):
    site = make_site({"/": "<button>Next</button>"})

    async def person(view):
        await does(view, *click(300, 300))
        for page, path in ((view.page, "/shown"), (unseen, "/unseen")):
            await page.evaluate("path => fetch(path, {method: 'POST'}).then(() => {}, () => {})", path)

    browser = await guarded_browser(site, person)
    await browser("click", "button")
    unseen = browser.page
    await browser("newtab", site.url())
    assert (await browser.error("handoff")).reason is Reason.APPROVAL_NEEDED
    assert (len(site.hits("/shown")), len(site.hits("/unseen"))) == (1, 0)


@pytest.mark.slow
async def test_no_script_runs_while_the_page_that_was_typed_into_is_open(make_site, guarded_browser):
    site = make_site({"/": "<input id=word type=password><script>word.focus()</script>"})
    browser = await guarded_browser(site, lambda view: does(view, ViewInput(text=CODE)))
    await browser("handoff")
    await browser("newtab", site.url())
    assert "a person typed" in (await browser.error("js", "1")).message
    await browser("tab", "1")
    reading = "'is ' + [...word.value].join(' ')"
    assert (await browser.error("js", reading)).reason is Reason.COMMAND_NOT_ALLOWED
    await browser("reload")
    assert (await browser("js", reading)).strip() == "is"


@pytest.mark.slow
async def test_a_code_in_boxes_stays_hidden_after_a_no_and_no_command_runs_meanwhile(
    make_site, guarded_browser
):
    away = "<a href='http://elsewhere.localhost/' style='position: fixed; inset: 50% 0 0'>Help</a>"
    site, reading = make_site({"/": BOXES + away}), []

    async def person(view):
        reading.append(asyncio.create_task(browser.json("extract", "input", "digit=@value")))
        await does(view, *click(20, 18), *keys(CODE), *click(300, 600))
        await until(lambda: browser.warned)
        assert not reading[0].done()
        raise SkillcellError(Reason.APPROVAL_DENIED, "No")

    browser = await guarded_browser(site, person)
    assert (await browser.error("handoff")).reason is Reason.APPROVAL_DENIED
    assert (await reading[0])["items"] == [{"digit": "[redacted]"}] * 6
    assert (
        "".join(await browser.page.evaluate("[...document.querySelectorAll('input')].map(x => x.value)"))
        == CODE
    )
    assert browser.session.redact(CODE) == "[redacted]"
    assert not [line for line in (await browser("snapshot")).splitlines() if line.endswith(tuple(CODE))]
    assert "elsewhere.localhost was not opened" in browser.warned[0]


async def test_when_a_handoff_is_refused(make_site, guarded_browser):
    browser = await guarded_browser(make_site({"/": "Page"}), pytest.fail)
    assert "at most 300" in (await browser.error("handoff", "x" * 301)).message
    await browser("newtab")
    assert "no page" in (await browser.error("handoff")).message
    await browser("tab", "1")
    await browser("js", "1")
    assert (await browser.error("handoff")).reason is Reason.COMMAND_NOT_ALLOWED


async def test_the_clock_stands_until_the_last_of_two_pauses_ends():
    clock, rung = Clock(), asyncio.Event()
    clock.start(0, rung.set, patience=60)
    with clock.paused():
        with clock.paused():
            pass
        await asyncio.sleep(0.01)
        assert not rung.is_set()
    await asyncio.wait_for(rung.wait(), 60)
