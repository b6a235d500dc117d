"""Loads a page again if a change of network broke its load, unless that could send a write twice."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Request

from skillcell.errors import CHECK_BEFORE_REPEATING, Reason, SkillcellError
from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.page.action_waiter import NAVIGATION_SECONDS
from skillcell_server.browser.page.frames import frame_of
from skillcell_server.browser.page.network_changes import NETWORK_CHANGED
from skillcell_server.policy.sites import shown_url

_WHERE_IT_ENDED = re.compile(r"( → now at |^Back → |^Forward → |^Reloaded )\S+(?=( \(\d+\))?\Z)")
_MAX_LOADS = 4
_ERROR_PAGE_SECONDS = 3
_LOAD_WHOLE_PAGE = ("goto", "newtab", "reload", "back", "forward")
_REPEATABLE = ("goto", "newtab", "reload")


async def despite_network_changes(call: Call, handle: Callable[[], Awaitable[str]]) -> str:
    state, mark = call.state, call.state.journal.count
    _warn_of(call, state.network_changes.take())
    were_open = {tab.page for tab in state.tabs}

    def changed_nothing() -> bool:
        return not state.gatekeeper.approved and not any(one.fate.goes for one in state.journal.since(mark))

    loads = 1
    while True:
        try:
            text = await handle()
            break
        except PlaywrightError as error:
            if NETWORK_CHANGED not in error.message or call.name not in _REPEATABLE or loads == _MAX_LOADS:
                raise
            if not changed_nothing():
                raise _interrupted(call) from None
        loads += 1
        if call.name != "newtab":
            await _wait_for_error_page(call)
        state.network_changes.take()

    while dropped := state.network_changes.take():
        page = (state.tabs.active if call.name == "newtab" and state.tabs.active else call.tab).page
        own = [one for one in dropped if (frame := frame_of(one)) and frame.page is page]
        lost = next(filter(_is_page, own), None)
        loads += 1
        of_pop_ups = [
            one for one in dropped if not (frame := frame_of(one)) or frame.page not in {page, *were_open}
        ]
        if any(map(_is_write, own + of_pop_ups)) or any(map(_is_page, of_pop_ups)):
            raise _interrupted(call)
        if not (
            own and loads <= _MAX_LOADS and changed_nothing() and (lost or call.name in _LOAD_WHOLE_PAGE)
        ):
            if lost:
                raise _interrupted(call)
            _warn_of(call, dropped)
            break
        if lost:
            await _wait_for_error_page(call)
            text = _ending_at(lost.url, text)
        state.deadline.restart()
        await page.reload(wait_until="domcontentloaded", timeout=NAVIGATION_SECONDS * 1000)
    return text


def _is_write(request: Request) -> bool:
    return request.method != "GET" and request.resource_type != "ping"


def _is_page(request: Request) -> bool:
    return request.is_navigation_request() and not ((frame := frame_of(request)) and frame.parent_frame)


def _ending_at(url: str, reply: str) -> str:
    """The reply names the error page, or the page before it."""
    return _WHERE_IT_ENDED.sub(lambda found: found[1] + url, reply)


async def _wait_for_error_page(call: Call) -> None:
    """It follows the failure, and would interrupt the next navigation."""
    with suppress(TimeoutError):
        await asyncio.wait_for(call.tab.error_page_shown.wait(), _ERROR_PAGE_SECONDS)
    call.tab.error_page_shown.clear()
    call.state.deadline.restart()


def _warn_of(call: Call, dropped: list[Request]) -> None:
    if dropped:
        first = call.state.redactor.text(shown_url(dropped[0].url))
        call.state.options.warn(
            f"The server's network changed and cut off {len(dropped)} of the page's requests, such as "
            f"{first}, so the page may be incomplete"
        )


def _interrupted(call: Call) -> SkillcellError:
    message = f"The server's network changed during `{call.name}` and cut off a request ({NETWORK_CHANGED})"
    return SkillcellError(Reason.SITE_UNREACHABLE, message, CHECK_BEFORE_REPEATING)
