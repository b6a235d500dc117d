"""The gate, judged by what the shop's server received."""

import asyncio
import json
from html import escape

import pytest

from skillcell.errors import Reason
from skillcell_server.policy.gate import GateRules
from skillcell_server.session.wire import answer
from tests.server.browser.commands.test_reading import PATCHED
from tests.support.engine import until

ACT = "fetch('/act', {method: 'POST'})"
DO = f'onclick="{ACT}"'
CLICK, ENTER, TAB = ("click", "#t"), ("press", "Enter"), ("press", "Tab")
FILL = ("fill", "#f", "4111")


def form(inside):
    return f'<form action="/act" method="post">{inside}</form>'


def shadow(mode, inside, light=""):
    root = f"<template shadowrootmode={mode}>{inside}</template>"
    return f'<x-a id=t style="display:inline-block">{root}{light}</x-a>'


PAY = form("<input id=f><button id=t>Pay</button>")
LATE = f"""<button id=t disabled {DO}>Wait</button>
<script>setTimeout(() => Object.assign(t, {{disabled: false, textContent: "Pay"}}), 200)</script>"""

# The page, the commands (of which the last is held), and the cause.
HELD = {
    "button": (PAY, [CLICK], "pay"),
    "child": (f"<button {DO}>Excluir <i id=t>✕</i></button>", [CLICK], "excluir"),
    "icon font": (f"<button id=t {DO}><i class=material-icons>lock</i>Pay</button>", [CLICK], "pay"),
    "hidden icon": (f"<a id=t href=# {DO}>Buy<span aria-hidden=true>cart</span></a>", [CLICK], "buy"),
    "wrapper": (f"<p id=t style='width:fit-content'><button aria-label=Buy {DO}>+</button>", [CLICK], "buy"),
    "visible text": (f"<button id=t aria-label=Next {DO}>Pay</button>", [CLICK], "pay"),
    "labelledby": (f"<button id=t aria-labelledby=l {DO}>x</button><p id=l hidden>Send", [CLICK], "send"),
    "image": (f"<a id=t href=# {DO}><img alt=Delete width=9 height=9></a>", [CLICK], "delete"),
    "generated": (
        f"<style>#t::after{{content:'Sacar'}}</style><button id=t {DO}></button>",
        [CLICK],
        "sacar",
    ),
    "no role": (
        f"<div><b id=t>De</b>lete</div><script>t.parentNode.onclick = () => {ACT}</script>",
        [CLICK],
        "delete",
    ),
    "label": (form("<label id=t for=b>Go</label><input id=b type=submit value=Pay hidden>"), [CLICK], "pay"),
    "Enter": (PAY, [FILL, ENTER], "pay"),
    "newline": (PAY, [FILL, ("type", "\n")], "pay"),
    "tab and space": (PAY, [FILL, ("type", "\t ")], "pay"),
    "Space": (PAY, [FILL, TAB, ("press", "Shift+Space")], "pay"),
    "outside": (
        "<button form=o>Buy</button><form id=o action=/act><input id=f></form>",
        [FILL, ("press", "NumpadEnter")],
        "buy",
    ),
    "option": (
        f'<select id=t onchange="{ACT}"><option>-<option value=1>Delete</select>',
        [("select", "#t", "1")],
        "delete",
    ),
    "arrow": (
        f'<select onchange="{ACT}"><option>-<option>Delete</select>',
        [TAB, ("press", "ArrowDown")],
        "delete",
    ),
    "frame": (
        f'<iframe srcdoc="{escape(PAY)}"></iframe>',
        [("frame", "iframe"), FILL, ("frame", "main"), ENTER],
        "pay",
    ),
    "open root": (shadow("open", f"<button {DO}>Pay</button>"), [CLICK], "pay"),
    "closed root": (shadow("closed", f"<button {DO}>Pay</button>"), [CLICK], "pay"),
    "closed slot": (
        shadow("closed", f"<button title=Pay {DO}><slot></button>", "<b>Go</b>"),
        [("click", "b")],
        "pay",
    ),
    "closed focus": (shadow("closed", PAY), [TAB, ENTER], "pay"),
    "on hover": (f"<button id=t onmouseover=\"this.textContent='Send'\" {DO}>Next</button>", [CLICK], "send"),
    "once enabled": (LATE, [CLICK], "pay"),
    "patched": (PAY + PATCHED, [CLICK], "pay"),
    "clobbered": (
        form("<input name=elements><input name=matches><input name=cvv><button id=t>Ok"),
        [CLICK],
        "card-form",
    ),
    "card, no button": (form("<input id=f autocomplete=cc-number>"), [FILL, ENTER], "card-form"),
    "card, by script": (
        form("<input id=f name=card><button id=t type=button onclick=form.submit()>Ok"),
        [FILL, CLICK],
        "card-form",
    ),
    "no name": (form("<button id=t><svg width=9 height=9></svg></button>"), [CLICK], "unnamed-submit"),
    "alertdialog": (f"<div role=alertdialog><button id=t {DO}>Yes</button></div>", [CLICK], "alertdialog"),
    "confirm": (f"<button id=t onclick=\"confirm('Sure?') && {ACT}\">Tidy</button>", [CLICK], "confirm"),
}
FREE = {
    "other words": (f"<button id=t {DO}>Postal code payload</button>", [CLICK]),
    "other button": (form("<input id=f><button>Preview</button><button>Send</button>"), [FILL, ENTER]),
    "search": (form("<input id=f>"), [FILL, ("type", " pay\n")]),
    "row": (f"<div id=t {DO}>Ana <button>Delete</button></div>", [CLICK]),
    "textarea": (
        form(f"<textarea id=f onkeyup=\"event.key == 'b' && {ACT}\"></textarea><button>Post"),
        [FILL, ("type", "\nb")],
    ),
}


@pytest.fixture
def shop(make_site):
    return make_site({"/": "", "/act": "done"}, name="shop.localhost")


async def show(browser, shop, page, *commands):
    shop.pages["/"] = page
    await browser("goto", shop.url())
    shop.requests.clear()
    browser.asked.clear()
    for command in commands:
        await browser(*command)


async def acted(browser, shop):
    """How often, once all that the page has sent so far has arrived."""
    await browser("goto", shop.url("/flush"))
    return len(shop.hits("/act"))


@pytest.mark.slow
async def test_whatever_would_be_activated_waits_for_a_yes(shop, open_browser):
    browser = await open_browser(shop)
    for case, (page, (*before, last), cause) in HELD.items():
        await show(browser, shop, page, *before)

        async def yes_and_nothing_yet(case=case):
            assert not shop.hits("/act"), case

        browser.person = yes_and_nothing_yet
        await browser(*last)
        assert [held.causes for held in browser.asked] == [(cause,)], case
        assert len(await until(lambda: shop.hits("/act"))) == 1, case


async def test_a_frame_from_another_of_the_runs_sites_is_judged_too(shop, make_site, open_browser):
    bank = make_site({"/": shadow("closed", f"<button {DO}>Sacar</button>")}, name="bank.localhost")
    browser = await open_browser(shop, bank, gate=GateRules({"sensitive_sites": [bank.host]}))
    await show(
        browser, shop, f"<div role=alertdialog><iframe src={bank.url()}></iframe>", ("frame", "iframe")
    )
    assert (await browser.error(*CLICK)).reason is Reason.APPROVAL_DENIED
    assert [(held.url, held.causes) for held in browser.asked] == [
        (bank.url(), ("sacar", "sensitive-site", "alertdialog"))
    ]
    assert not bank.hits("/act")
    browser.person = browser.yes
    await browser(*CLICK)
    await until(lambda: bank.hits("/act"))


@pytest.mark.slow
async def test_a_no_leaves_the_site_untouched(shop, open_browser):
    browser = await open_browser(shop)
    for case in ("button", "newline", "on hover", "confirm"):
        page, (*before, last), _ = HELD[case]
        await show(browser, shop, page, *before)
        assert (await browser.error(*last)).reason is Reason.APPROVAL_DENIED, case
        assert not await acted(browser, shop), case

    # The gate does not look for access keys, since the browser does not act on ours.
    chords = [("press", key) for key in ("Alt+p", "Alt+Shift+P", "Control+Alt+p")]
    await show(browser, shop, PAY.replace("id=t", "id=t accesskey=p"), ("fill", "#f", "\n"), *chords)
    assert (await browser.error("press", "Tab+Enter")).reason is Reason.BAD_USAGE
    commands = [{"command": "click", "args": ["#t"]}, {"command": "press", "args": ["Enter"]}]
    body = json.dumps({"commands": commands}).encode()
    reply = await answer(
        "POST", "/batch", body, lambda one: browser.session.perform(one, browser.files), browser.files
    )
    assert [result["status"] for result in json.loads(reply.body)["results"]] == [403, 403]
    [held] = browser.asked
    assert (held.action, held.name, held.url) == ("click", "Pay", shop.url())
    assert held.screenshot.startswith(b"\x89PNG")
    assert held.screenshot != await browser.session.state.failure_screenshot(), "the element is marked"
    assert not await acted(browser, shop)


async def test_harmless_actions_ask_nobody(shop, open_browser):
    browser = await open_browser(shop)
    for page, commands in FREE.values():
        await show(browser, shop, page, *commands)
        await until(lambda: shop.hits("/act"))


@pytest.mark.slow
async def test_a_yes_is_for_that_element_as_it_was_and_only_once(shop, open_browser):
    browser = await open_browser(shop)
    for change in (
        "t.textContent = 'Pay 900'",
        "t.replaceWith(t.cloneNode(true))",
        "f.value = 900",
        "f.form.action = '/act?to=x'",
    ):
        await show(browser, shop, PAY)
        browser.person = lambda change=change: browser.page.evaluate(change)
        assert (await browser.error(*CLICK)).reason is Reason.TARGET_CHANGED, change
        assert not await acted(browser, shop)
    await show(browser, shop, PAY)
    browser.person = browser.page.reload
    assert (await browser.error(*CLICK)).reason is Reason.TARGET_CHANGED

    browser.person = browser.yes
    await show(browser, shop, PAY, CLICK)
    browser.person = browser.no
    assert (await browser.error("reload")).reason is Reason.APPROVAL_DENIED
    assert browser.asked[-1].causes == ("resubmit",)
    assert await acted(browser, shop) == 1


async def test_a_yes_is_void_when_the_total_changes_but_not_when_a_countdown_does(shop, open_browser):
    browser = await open_browser(shop)
    page = f"<div>Total <b id=sum>10</b>, held for <b id=left>4:59</b><p><button id=t {DO}>Pay</button></div>"
    await show(browser, shop, page)
    browser.person = lambda: browser.page.evaluate("sum.innerText = '9999'")
    assert (await browser.error(*CLICK)).reason is Reason.TARGET_CHANGED
    assert not await acted(browser, shop)
    await show(browser, shop, page)
    browser.person = lambda: browser.page.evaluate("left.innerText = '4:12'")
    await browser(*CLICK)
    await until(lambda: shop.hits("/act"))


async def test_a_cancelled_wait_clicks_nothing_and_a_long_one_is_not_timed(shop, open_browser):
    browser = await open_browser(shop)
    answered = asyncio.Event()
    browser.person = answered.wait
    for page in (PAY, HELD["confirm"][0]):
        await show(browser, shop, page)
        click = asyncio.create_task(browser(*CLICK))
        await until(lambda: browser.asked)
        assert browser.session.state.deadline._timeout.when() is None
        click.cancel()
        await asyncio.wait([click])
        answered.set()
        assert await browser("is", "visible", "#t") == "true"
        assert not await acted(browser, shop)
        answered.clear()


async def test_a_change_between_the_look_and_the_action_is_caught(shop, open_browser):
    browser = await open_browser(shop)
    waiter = browser.session.state.waiter
    begin = waiter.begin
    page = f"<input id=f><button id=t {DO}>Next</button><button id=d {DO}>Delete</button>"
    for change, command in [("t.innerText = 'Pay'", CLICK), ("d.focus()", ("type", " "))]:
        waiter.begin = begin
        await show(browser, shop, page, FILL)

        async def change_first(*where, change=change):
            await browser.page.evaluate(change)
            await begin(*where)

        waiter.begin = change_first
        assert (await browser.error(*command)).reason is Reason.APPROVAL_DENIED
        assert not await acted(browser, shop)


async def test_a_yes_covers_one_confirm(shop, open_browser):
    browser = await open_browser(shop)
    browser.person = browser.yes
    button = f'<button id=t onclick="%s && {ACT}">Delete</button>'
    await show(browser, shop, button % "confirm('1')", CLICK)
    assert [held.action for held in browser.asked] == ["click"]
    await until(lambda: shop.hits("/act"))
    await show(browser, shop, button % "confirm('1') && confirm('2')", CLICK)
    assert [(held.action, held.name) for held in browser.asked] == [("click", "Delete"), ("confirm", "2")]
    await until(lambda: shop.hits("/act"))

    await show(browser, shop, f"<script>confirm('Unasked') && {ACT}</script>")
    assert not await acted(browser, shop)
    await show(
        browser,
        shop,
        "<p onclick=\"prompt('Name?')\">a",
        ("dialog", "--clear"),
        ("dialog-accept", "Al"),
        ("click", "p"),
    )
    assert (await browser("dialog")).endswith('Z] [prompt] "Name?" → accepted "Al"')
    await show(browser, shop, HELD["confirm"][0], ("dialog-dismiss",), CLICK)
    assert (browser.asked, await acted(browser, shop)) == ([], 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gate": GateRules({"sensitive_sites": ["shop.localhost"]})}, "sensitive-site"),
        ({"confirm_each": True}, "confirm-each"),
    ],
)
async def test_every_change_is_held_on_a_sensitive_site_or_when_asked(shop, open_browser, options, cause):
    browser = await open_browser(shop, **options)
    browser.files["a"] = b""
    page = "<input id=f><select><option>a</select><input type=file><button id=t>Ok</button>"
    await show(browser, shop, page, ("hover", "#t"), ("scroll",), TAB, ("snapshot",))
    changes = [FILL, CLICK, ENTER, ("type", "a b"), ("select", "select", "a"), ("upload", "[type=file]", "a")]
    for command in changes:
        assert (await browser.error(*command)).reason is Reason.APPROVAL_DENIED, command
    browser.person = browser.yes
    await browser("type", "a b")
    assert [held.causes for held in browser.asked] == [(cause,)] * (len(changes) + 1)
    assert await browser.page.input_value("#f") == "a b"
    await browser("type", "c\n")
    assert len(browser.asked) == len(changes) + 3, "Enter is asked about by itself"


async def test_a_replay_holds_nothing(shop, open_browser):
    browser = await open_browser(shop, gate=None)
    await show(browser, shop, f"<button id=t onclick=\"confirm('Sure?') && {ACT}\">Pay</button>", CLICK)
    await until(lambda: shop.hits("/act"))
