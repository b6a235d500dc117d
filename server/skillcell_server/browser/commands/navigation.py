"""Moving between pages, tabs and frames, and waiting."""

import asyncio
import json
import time
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from typing import Final, Literal
from urllib.parse import quote

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Page, Response
from playwright.async_api import TimeoutError as PlaywrightTimeout

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.commands.frame_search import enter_frame_with
from skillcell_server.browser.commands.secret_fields import granted_secret
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.action_waiter import NAVIGATION_SECONDS
from skillcell_server.browser.page.failures import (
    SERVICE_WORKER_NOTE,
    element_missing,
    failed,
    wanted_service_worker,
)
from skillcell_server.browser.page.frames import require_own
from skillcell_server.browser.page.late_rows import LONGEST_TIMER_MS, timers_fired
from skillcell_server.browser.page.patience import has_come
from skillcell_server.browser.page.tab import Tab
from skillcell_server.browser.page.target import frame_inside
from skillcell_server.policy.secret_fields import require_secret_site
from skillcell_server.policy.url_credentials import split_credentials
from skillcell_server.secrets.secret import MENTION

_LOADED: Final = "domcontentloaded"
_NAVIGATION_MS = NAVIGATION_SECONDS * 1000
_MAX_WAIT_MS = 300_000
_TITLE_SECONDS = 2
_REFUSAL_SECONDS = 0.1
_MAX_PASSWORDS = 100
_KEPT_IN_FRAGMENTS = "!#$%&'()*+,/:;=?@[\\]^{|}"
_LOAD_STATES: dict[Literal["networkidle", "load", "domcontentloaded"], str] = {
    "networkidle": "Network idle",
    "load": "Page loaded",
    "domcontentloaded": "DOM content loaded",
}


async def goto(call: Call) -> str:
    tab = call.tab
    url = await _without_credentials(call, tab)
    # A refusal that the last page earned by itself is not this command's.
    call.state.guarded.take_refusal()
    tab.enter(None)
    response = await _navigate(call, tab, url)
    if not response:
        return f"Navigated to {url} (unknown)"
    tab.last_load = tab.page.url, response.status
    # The browser's spelling of the URL may differ from the caller's, so that tells nothing.
    moved = response.request.redirected_from or tab.page.url not in (
        response.url,
        _with_fragment(response.url, url),
    )
    return f"Navigated to {url}{f' → now at {tab.page.url}' if moved else ''} ({response.status})"


def _with_fragment(url: str, source: str) -> str:
    return f"{url}#{quote(source.partition('#')[2], safe=_KEPT_IN_FRAGMENTS)}"


async def _without_credentials(call: Call, tab: Tab) -> str:
    """The command's URL. A user name and password in it are kept for when the site asks."""
    url, credentials = split_credentials(call.args["URL"])
    if not credentials:
        return url
    state, decoded = call.state, credentials.decoded()
    if mention := MENTION.fullmatch(credentials.password):
        secret = granted_secret(state.options.secrets, mention[1])
        require_secret_site(mention[1], secret.sites, url)
        if secret.totp:
            raise call.args.misuse("a one-time code can only be typed, with `fill`")
        decoded = replace(decoded, password=secret.value)
    elif MENTION.search(f"{credentials.user}:{credentials.password}"):
        raise call.args.misuse("in a URL, a secret can only be the whole password")
    elif len(state.redactor) > _MAX_PASSWORDS + 2 * len(state.options.secrets):
        raise SkillcellError(
            Reason.TOO_LARGE, f"A run may use {_MAX_PASSWORDS} passwords", "split the work into several runs"
        )
    else:
        state.redactor.add(decoded.password)
    await state.logins.add(tab, url, decoded)
    return url


async def _navigate(call: Call, tab: Tab, url: str) -> Response | None:
    before = tab.page.url
    try:
        return await _unless_refused(call, tab.page.goto(url, wait_until=_LOADED, timeout=0))
    except PlaywrightTimeout:
        if tab.page.url == before:
            # While a navigation is pending, the page that is still there answers no command.
            await (await tab.devtools()).send("Page.stopLoading")
        raise


async def _unless_refused(call: Call, navigation: Awaitable[Response | None]) -> Response | None:
    """A page whose script heads for a refused site stops loading, and raises no event to say so.

    The time limit is kept here, since Playwright's would run on while a person is asked.
    """
    due = time.monotonic() + _NAVIGATION_MS / 1000
    network, loading = call.state.guarded.network, asyncio.ensure_future(navigation)
    try:
        while not (await asyncio.wait([loading], timeout=_REFUSAL_SECONDS))[0]:
            if (refusal := network.reports.refusal) and refusal.reason is Reason.SITE_NOT_ALLOWED:
                raise call.state.guarded.take_refusal() or refusal
            if call.state.deadline.is_paused:
                due = time.monotonic() + _NAVIGATION_MS / 1000
            elif time.monotonic() > due:
                raise PlaywrightTimeout(f"Timeout {_NAVIGATION_MS}ms exceeded.")
        return loading.result()
    finally:
        loading.cancel()


async def back(call: Call) -> str:
    call.tab.enter(None)
    await _unless_refused(call, call.tab.page.go_back(wait_until=_LOADED, timeout=0))
    return f"Back → {call.tab.page.url}"


async def forward(call: Call) -> str:
    call.tab.enter(None)
    await _unless_refused(call, call.tab.page.go_forward(wait_until=_LOADED, timeout=0))
    return f"Forward → {call.tab.page.url}"


async def reload(call: Call) -> str:
    page = call.tab.page
    call.tab.enter(None)
    call.tab.last_load = "", 0
    await _unless_refused(call, page.reload(wait_until=_LOADED, timeout=0))
    return f"Reloaded {page.url}"


async def wait(call: Call) -> str:
    selector = call.args.get("SELECTOR")
    for state, reply in _LOAD_STATES.items():
        if f"--{state}" in call.args:
            # With a flag, the one plain argument is the time.
            milliseconds = call.args.number("SELECTOR", _NAVIGATION_MS, 1, _MAX_WAIT_MS)
            call.state.deadline.restart(milliseconds / 1000)
            await call.tab.frame.wait_for_load_state(state, timeout=milliseconds)
            return reply
    if "--timers" in call.args:
        longest = call.state.action.timer_ms = call.args.number(
            "SELECTOR", LONGEST_TIMER_MS, 1, LONGEST_TIMER_MS
        )
        call.state.deadline.restart(longest / 1000)
        await timers_fired(call.tab.frame, longest, intervals=True)
        return f"The page's timers of up to {longest} ms have fired"
    if selector is None or selector.isdigit():
        raise call.args.misuse("name an element or a load state to wait for; a script sleeps by itself")
    milliseconds = call.args.number("MS", _NAVIGATION_MS, 1, _MAX_WAIT_MS)
    call.state.deadline.restart(milliseconds / 1000)
    shown = (await call.tab.locate(selector)).filter(visible=True).first
    try:
        await shown.wait_for(timeout=milliseconds)
    except PlaywrightTimeout:
        if await has_come("wait", selector, shown):
            return f"Element {selector} appeared"
        if await wanted_service_worker(call.tab.page):
            call.warn(SERVICE_WORKER_NOTE)
        raise element_missing("wait", selector, milliseconds / 1000, "nothing visible matches") from None
    return f"Element {selector} appeared"


async def scroll(call: Call) -> str:
    selector = call.args.get("SELECTOR")
    times, delay = call.args.number("--times", 1, 1, 1000), call.args.number("--wait", 1000, 0, 60_000)
    repeated = "--times" in call.args
    moves = 0
    for _ in range(times):
        call.state.deadline.restart(delay / 1000)
        outcome = await ask(await call.scope(selector), "scroll")
        if outcome == "hidden":
            raise failed(
                f"{selector} is hidden, so it cannot be scrolled into view", "open what holds it first"
            )
        moves += outcome == "moved"
        if repeated:
            await asyncio.sleep(delay / 1000)
    if outcome == "fits" and not (moves or selector):
        call.warn("`scroll` moved nothing: the bottom of the page was in view, and no pane scrolls")
    if repeated:
        return f"Scrolled {times} times{f' ({selector})' if selector else ''} with {delay}ms delay"
    return f"Scrolled {selector} into view" if selector else "Scrolled to bottom"


async def url(call: Call) -> str:
    return call.tab.page.url


async def status(call: Call) -> str:
    return f"Status: healthy\nMode: sandboxed\nURL: {call.tab.page.url}\nTabs: {len(call.state.tabs)}"


async def tabs(call: Call) -> str:
    listed = list(call.state.tabs)
    titles = await asyncio.gather(*(_title(one.page) for one in listed))
    return "\n".join(
        f"{'→' if one is call.state.tabs.active else ' '} [{one.id}] {title or '(untitled)'} — {one.page.url}"
        for one, title in zip(listed, titles, strict=True)
    )


async def _title(page: Page) -> str:
    """One tab that hangs must not hide the list that is needed to close it."""
    with suppress(PlaywrightError, TimeoutError):
        return await asyncio.wait_for(page.title(), _TITLE_SECONDS)
    return ""


async def new_tab(call: Call) -> str:
    previous, opened = call.state.tabs.active, await call.state.tabs.open()
    try:
        await call.state.overrides.apply(opened)
        if address := await _without_credentials(call, opened):
            await _navigate(call, opened, address)
    except (PlaywrightError, SkillcellError):
        await opened.page.close()
        call.state.tabs.active = previous
        raise
    return json.dumps(
        {"tabId": opened.id, "hint": "it is now the active tab; `tab ID` or tabId picks another"}
    )


async def switch_tab(call: Call) -> str:
    chosen = call.state.tabs.active = await call.state.tabs.get(call.args.number("ID", 0, 0, 2**31))
    return f"Switched to tab {chosen.id}"


async def close_tab(call: Call) -> str:
    closing = await call.state.tabs.get(call.args.number("ID", call.tab.id, 0, 2**31))
    await closing.page.close()
    return f"Closed tab {closing.id}" if "ID" in call.args else "Closed tab"


async def frame(call: Call) -> str:
    if call.args.positions.keys() - {"--timeout"} == {"--with"}:
        return await enter_frame_with(call)
    if len(call.args.positions) != 1 or "--timeout" in call.args:
        raise call.args.misuse(
            "give one of a selector, `main`, --name, --url and --with; --timeout goes with --with"
        )
    if call.args.get("SELECTOR") == "main":
        call.tab.enter(None)
        return "Switched to main frame"
    found = await _find_frame(call)
    await _await_first_page(found)
    require_own(found, call.tab.sites)
    call.tab.enter(found)
    return f"Switched to frame: {found.url}"


async def _await_first_page(inner: Frame) -> None:
    """An iframe is blank until its page commits, and a lazy one starts to load only when it is in view."""
    blank = ("", "about:blank")
    if inner.url not in blank:
        return
    holder = await inner.frame_element()
    if (await holder.get_attribute("src") or "").strip().lower().partition(":")[0] in (
        "",
        "about",
        "javascript",
    ):
        return
    with suppress(PlaywrightTimeout):
        await holder.scroll_into_view_if_needed(timeout=1000)
    await inner.wait_for_url(lambda at: at not in blank, wait_until=_LOADED, timeout=_NAVIGATION_MS)


async def _find_frame(call: Call) -> Frame:
    if selector := call.args.get("SELECTOR"):
        if found := await frame_inside(await call.element(selector)):
            return found
        raise failed(f"{selector} is not a frame", "select the <iframe> itself")
    name, part = call.args.get("--name"), call.args["--url"]
    seconds = call.state.options.element_seconds
    for left in range(round(seconds * 10), -1, -1):
        if not left:  # A page that is stalled has yet to tell of its frames.
            with suppress(PlaywrightError):
                await call.tab.page.title()
        for one in call.tab.page.frames:
            url = call.state.redactor.text(one.url)  # Or parts could spell out a secret in it.
            if one.parent_frame and (one.name == name if name is not None else part in url):
                return one
        await asyncio.sleep(0.1)
    raise element_missing("frame", name or part, seconds, "no frame matches")
