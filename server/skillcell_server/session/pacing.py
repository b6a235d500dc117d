"""Keeps a batch's run to its sites' rate limits, and loads a page again that was refused as one too many."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page, Response

from skillcell.errors import CHECK_BEFORE_REPEATING, Reason, SkillcellError
from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.commands.http_call import SessionState
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.page.frames import frame_of
from skillcell_server.policy.rate_limits import (
    LONGEST_PAUSE_SECONDS,
    MOST_TRIES,
    SiteTimes,
    pause_asked,
    site_of,
)
from skillcell_server.policy.sites import shown_url
from skillcell_server.policy.write import read_write

MOST_WAITING_SECONDS = 900  # for one input in all
_MOST_REFUSALS = 1000
_ERROR_PAGE_SECONDS = 3
_SLOWER = "Use fewer --jobs, or lower SKILLCELL_BATCH_RATE on the server"
# After these nothing has been read from the new page yet, so it can be replaced unseen.
_LEAD_TO_A_PAGE = frozenset(
    {
        "goto",
        "newtab",
        "reload",
        "back",
        "forward",
        "click",
        "dblclick",
        "press",
        "select",
        "check",
        "uncheck",
    }
)


@dataclass(frozen=True)
class BatchLimits:
    rate: float
    turns: SiteTimes  # The server's, for all batches.
    pauses: SiteTimes = field(default_factory=SiteTimes)

    def pause_left(self, site: str) -> float:
        """Raises if it is too long to wait for."""
        if (seconds := self.pauses.left(site, time.monotonic())) > LONGEST_PAUSE_SECONDS:
            message = f"{site} asks for a pause of {seconds / 60:,.0f} minutes, which is too long to wait"
            raise SkillcellError(Reason.RATE_LIMITED, message, f"Try again after that. {_SLOWER}")
        return seconds


@dataclass(frozen=True)
class _RefusedRequest:
    status: int
    times: int


class SessionPace:
    def __init__(self, limits: BatchLimits, state: SessionState, on_wait: Callable[[float], None]) -> None:
        """`on_wait` hears of each wait before it begins."""
        self._limits, self._state, self._on_wait = limits, state, on_wait
        self._allowance: float = MOST_WAITING_SECONDS
        self._one_at_a_time = asyncio.Lock()  # Or a page could book all of a site's turns.
        self._refused: dict[tuple[str, str], _RefusedRequest] = {}  # Until the same request is served.
        self._to_reload: set[Page] = set()
        self._gave_up: SkillcellError | None = None

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Between a batch's inputs, a session that lasts keeps to the last one's pace."""
        guarded = self._state.guarded
        guarded.network.pace = self
        if not isinstance(guarded, GuardedContext):
            yield
            return
        guarded.context.on("response", self._page_answered)
        try:
            yield
        finally:
            guarded.context.remove_listener("response", self._page_answered)

    async def before(self, url: str) -> None:
        limits, site = self._limits, site_of(url)
        try:
            async with self._one_at_a_time:
                while True:
                    await self._wait(limits.pause_left(site), site)
                    await self._wait(limits.turns.take_turn(site, limits.rate, time.monotonic()), site)
                    if not limits.pause_left(site):  # Another job may have been refused meanwhile.
                        return
        except SkillcellError as error:
            self._gave_up = error
            raise

    def answered(self, method: str, url: str, status: int, retry_after: str) -> bool:
        earlier = self._refused.pop((method, url), None)
        times = earlier.times if earlier else 0
        if (seconds := pause_asked(status, retry_after, times, time.time())) is None:
            return False
        if len(self._refused) < _MOST_REFUSALS:
            self._refused[method, url] = _RefusedRequest(status, times + 1)
        else:
            self._gave_up = SkillcellError(Reason.RATE_LIMITED, "The site refused too many requests", _SLOWER)
        site, now = site_of(url), time.monotonic()
        if seconds <= LONGEST_PAUSE_SECONDS and not self._limits.pauses.left(site, now):
            self._state.options.warn(f"{site} answered {status}, so the batch leaves it for {seconds:.0f} s")
        self._limits.pauses.hold(site, seconds, now)
        return times + 1 < MOST_TRIES and not self._gave_up

    def take_refused(self, page: Page) -> bool:
        """Whether it shows a refusal in place of a page that may be asked for again."""
        refused = page in self._to_reload
        self._to_reload.discard(page)
        return refused

    def require_all_served(self) -> None:
        """A script that went on without a page or its data would give a wrong result."""
        if self._gave_up:
            raise self._gave_up
        for (method, url), refused in self._refused.items():
            asked = f"{method} {shown_url(self._state.redactor.text(url))}"
            again = f", {refused.times} times" if refused.times > 1 else ""
            message = f"The site answered {refused.status} to {asked}{again}, so the result may be incomplete"
            wrote = any(entry.fate.goes and entry.touched for entry in self._state.journal.since(0))
            raise SkillcellError(Reason.RATE_LIMITED, message, CHECK_BEFORE_REPEATING if wrote else _SLOWER)

    async def _wait(self, seconds: float, site: str) -> None:
        if seconds > self._allowance:
            message = f"This input has waited {MOST_WAITING_SECONDS // 60} minutes for its turns at {site}"
            raise SkillcellError(Reason.RATE_LIMITED, message, "Give each input fewer pages to load")
        if seconds:
            self._allowance -= seconds
            self._on_wait(seconds)
            with self._state.deadline.paused():
                await asyncio.sleep(seconds)

    def _page_answered(self, response: Response) -> None:
        request = response.request
        is_data = request.resource_type in ("document", "xhr", "fetch")
        if not (is_data and self._state.guarded.sites.covers(request.url)):
            return
        retry_after = response.headers.get("retry-after", "") if response.status >= 400 else ""
        again = self.answered(request.method, request.url, response.status, retry_after)
        if request.is_navigation_request() and (frame := frame_of(request)) and not frame.parent_frame:
            self._to_reload.discard(frame.page)
            if again and not read_write(request.method, request.url, request.headers, b""):
                self._to_reload.add(frame.page)


async def despite_rate_limits(call: Call, handle: Callable[[], Awaitable[str]]) -> str:
    """Only the refused read is sent again, and never the action or the form that led to it."""
    state, pace = call.state, call.state.guarded.network.pace
    if not isinstance(pace, SessionPace) or call.name not in _LEAD_TO_A_PAGE:
        return await handle()
    pace.take_refused(call.tab.page)  # An earlier refusal may have been read already, so it must stand.
    try:
        text = await handle()
    except PlaywrightError:  # as when the refusal has no body
        if call.name != "goto" or not pace.take_refused(call.tab.page):
            raise
        return await _load_again(call, pace, f"Navigated to {call.notes.opened} (429)", after_error=True)
    tab = state.tabs.active if call.name == "newtab" and state.tabs.active else call.tab
    if not pace.take_refused(tab.page):
        return text
    return await _load_again(Call(call.name, call.args, call.files, tab, state), pace, text)


async def _load_again(call: Call, pace: SessionPace, reply: str, *, after_error: bool = False) -> str:
    tab = call.tab
    while True:
        if after_error:  # Chromium's error page follows the failure, and would interrupt the next load.
            with suppress(TimeoutError):
                await asyncio.wait_for(tab.error_page_shown.wait(), _ERROR_PAGE_SECONDS)
        tab.error_page_shown.clear()
        try:
            response, after_error = await tab.page.reload(wait_until="domcontentloaded", timeout=0), False
        except PlaywrightError:
            if not (after_error := pace.take_refused(tab.page)):
                pace.require_all_served()
                raise
            continue
        if not pace.take_refused(tab.page):
            break
    if response:
        tab.last_load = tab.page.url, response.status
    return re.sub(r"\(\d{3}\)$", f"({response.status})", reply) if response and call.name == "goto" else reply
