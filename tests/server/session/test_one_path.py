"""Goes through the table of commands: what acts is judged first, and nothing else acts."""

import dataclasses
import typing

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.writes import parse_rule
from skillcell_server.browser.commands.call import ActionCall, Call, PageState
from skillcell_server.browser.commands.http_call import HttpCall
from skillcell_server.browser.commands.row import Acts, RunsScript, Sends
from skillcell_server.browser.commands.table import TABLE
from skillcell_server.browser.engine import NetworkRules
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.scopes import Scope
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write_rules import GuardRules
from tests.support.browser import Browser

# The page notes all that a person's hand or a script could do to it.
PAGE = """<title>Page</title><button id=b>Next</button><input id=f autofocus><input id=u type=file>
<input id=c type=checkbox><input id=on type=checkbox checked>
<p id=d draggable=true ondragstart="event.dataTransfer.setData('text', 'a')">Card</p>
<select id=s><option>One<option>Two</select>
<script>
  window.seen = [];
  for (const kind of ["mousedown", "click", "dblclick", "keydown", "input", "change", "dragstart"])
    addEventListener(kind, () => seen.push(kind), true);
  b.onfocus = () => seen.push("focus");
</script>"""
TOUCHED = "!window.seen || seen.length + localStorage.length + document.cookie.length > 0"
FILES = {"a.js": b"seen.push('eval')", "a.html": b"<script>window.seen = null</script>"}

# Arguments with which each acting command changes that page.
ACTING = {
    "click": ["#b"],
    "dblclick": ["#b"],
    "drag": ["#d", "#f"],
    "check": ["#c"],
    "uncheck": ["#on"],
    "fill": ["#f", "text"],
    "select": ["#s", "Two"],
    "focus": ["#b"],
    "type": ["text"],
    "press": ["a"],
    "upload": ["#u", "a.js"],
    "js": ["seen.push('js')"],
    "eval": ["a.js"],
    "cookie": ["a=b"],
    "storage": ["set", "a", "b"],
    "load-html": ["a.html"],
}
# The gate looks at a hover's target too, but never holds it: the pointer alone presses nothing.
NEVER_HELD = {"hover": ["#b"]}
# For the other commands, by the name that the usage line gives a required argument.
VALUES = {
    "SELECTOR": "#b",
    "ROW_SELECTOR": "button",
    "URL|SELECTOR": "data:,a",
    "FIELD=SELECTOR...": "text=",
    "STATE": "visible",
    "KIND": "images",
    "ID": "1",
    "NAME:VALUE...": "a:b",
}
# Arguments after the URL with which each sending command makes a write.
SENDING = {"fetch": ["--method", "POST"]}
SLOW_TO_FAIL = {"save-download"}


def acts(row):
    return isinstance(row.with_arguments or row.does, Acts)


def test_an_acting_handler_is_given_no_page_and_no_other_is_given_the_gate():
    assert not {Tab, PageState, Call} & {field.type for field in dataclasses.fields(ActionCall)}
    for row in TABLE:
        for does in filter(None, (row.does, row.with_arguments)):
            wanted = (ActionCall,) if isinstance(does, Acts) else (Call, HttpCall)
            assert typing.get_type_hints(does.handler)["call"] in wanted, row.name
        assert not (acts(row) and row.scope is Scope.READ), row.name
        assert not (isinstance(row.does, RunsScript) and row.scope is Scope.WRITE), row.name


@pytest.fixture
async def browser(make_site, open_browser):
    site = make_site({"/": PAGE})
    browser = await open_browser(site, confirm_each=True)
    browser.files.update(FILES)
    browser.home = site.url()
    return browser


async def start_again(browser):
    await browser("goto", browser.home)
    await browser.page.context.clear_cookies()
    await browser.page.evaluate("localStorage.clear(), f.focus()")


async def test_no_acting_command_reaches_the_page_unjudged(browser):
    assert {row.name for row in TABLE if acts(row)} == {*ACTING, *NEVER_HELD}, "give its arguments above"
    for name, args in ACTING.items():
        await start_again(browser)
        browser.person = browser.no
        assert (await browser.error(name, *args)).reason is Reason.APPROVAL_DENIED, name
        assert not await browser.page.evaluate(TOUCHED), name
        browser.person = browser.yes
        await browser(name, *args)
        assert await browser.page.evaluate(TOUCHED), f"the page would not have noticed {name}"


async def test_no_other_command_acts(browser):
    for row in TABLE:
        if isinstance(row.does, Acts) and row.name not in NEVER_HELD:
            continue
        if row.name in SLOW_TO_FAIL | {"closetab"}:
            continue
        required = row.syntax.usage.partition(" [")[0].split()[1:]
        args = [browser.home if name == "URL" else VALUES.get(name, "color") for name in required]
        await browser("tab", "1")
        await start_again(browser)
        try:
            await browser(row.name, *args)
        except SkillcellError as error:
            assert error.reason is not Reason.INTERNAL, row.name
        if browser.page.url == browser.home:
            assert not await browser.page.evaluate(TOUCHED), row.name
    assert not browser.asked


@pytest.fixture(params=["browser", "no browser"])
async def sender(request, make_site, engine):
    """Its `writes:` declare the write, so only the gate stands in its way."""
    site = make_site({"/": "<p>Page", "/save": "saved"})
    hosts = Sites.of([site.host])
    rules = GuardRules(guarded=True, declared=(parse_rule("POST /save"),), hosts=hosts)
    if request.param == "browser":
        context = await engine.lease(NetworkRules(hosts, guard=rules), print)
    else:
        context = engine.without_browser(NetworkRules(hosts, guard=rules), print)
    browser = Browser(context, confirm_each=True)
    browser.site = site
    yield browser
    await browser.session.close()
    context.release()


async def test_no_sending_command_reaches_the_site_unjudged(sender):
    assert {row.name for row in TABLE if isinstance(row.does, Sends)} == {*SENDING}, (
        "give its arguments above"
    )
    for name, args in SENDING.items():
        sender.site.requests.clear()
        sender.person = sender.no
        assert (await sender.error(name, sender.site.url("/save"), *args)).reason is Reason.APPROVAL_DENIED
        assert not sender.site.requests, name
        sender.person = sender.yes
        await sender(name, sender.site.url("/save"), *args)
        assert [request.method for request in sender.site.requests] == ["POST"], name


@pytest.mark.parametrize(
    ("args", "reason"), [(["http://elsewhere.test/save"], Reason.SITE_NOT_ALLOWED), ([], Reason.BAD_USAGE)]
)
async def test_a_refused_fetch_leaves_no_earlier_reply_to_be_taken_for_its_own(sender, args, reason):
    await sender("fetch", sender.site.url("/save"))
    assert "saved" in await sender("expect-reply", "/save")
    assert (await sender.error("fetch", *args)).reason is reason
    await sender.error("expect-reply", "/save")


async def test_a_refused_command_is_audited_too(browser):
    await browser.error("click", "#b")
    await browser.error("goto", "http://elsewhere.test/")
    await browser.error("nonsense")
    assert [line.reason for line in browser.audited[1:]] == [
        "APPROVAL_DENIED",
        "SITE_NOT_ALLOWED",
        "UNKNOWN_COMMAND",
    ]
