"""Waits for what an action set off, and for nothing else: an action that starts nothing costs no wait."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Page, Request

from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.engine.page_scripts import ask, script
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.browser.page.frames import frame_of, lineage
from skillcell_server.browser.page.tab import Tab

NAVIGATION_SECONDS = 15
_LOAD_SECONDS = 5
_REQUEST_SECONDS = 2
_ACTIVITY_SECONDS = 5
_SLOW_REQUEST_SECONDS = 15
_LOOKS_PER_SECOND = 20
_PAUSE_LOOK_SECONDS = 0.25
_CALL_ACTIVITY = "([method, argument]) => window[Symbol.for('skillcell.activity')]?.[method](argument)"


class ActionWaiter:
    """Listens only from the first action on, so a run that just reads pays nothing."""

    def __init__(self, guarded: GuardedContext, deadline: Deadline) -> None:
        self.navigated: Frame | None = None
        """Set once the latest action has begun to replace its own document."""
        self.saw_write = False
        """Whether a request other than a GET began since the latest action did."""
        self._guarded = guarded
        self._context = guarded.context
        self._deadline = deadline
        self._watched: set[Page] = set()
        self._followed: set[Frame] = set()
        self._acting_in: list[Frame] = []
        self._posted_urls: set[str] = set()
        self._requests: set[Request] = set()
        self._outstanding: set[Request] = set()
        self._navigation: Request | None = None
        self._pop_ups_due = 0
        self._request_due = False
        self._progress = asyncio.Event()

    async def watch(self, frame: Frame) -> None:
        """Has activity.js follow this frame's document, and every document that loads from now on."""
        if frame not in self._followed:
            if not self._followed:
                await self._context.add_init_script(script("activity"))
            self._followed.add(frame)
            with suppress(PlaywrightError):  # A document that is going needs none.
                await frame.evaluate(script("activity"))

    async def begin(self, tab: Tab, frame: Frame) -> None:
        await self.watch(frame)
        if not self._watched:
            self._context.on("request", self._started)
            self._context.on("requestfinished", self._ended)
            self._context.on("requestfailed", self._ended)
            self._context.on("page", lambda _: self._count_pop_ups(-1))
        if tab.page not in self._watched:
            self._watched.add(tab.page)
            tab.page.on("framenavigated", self._committed)
            # These come while the action runs. Playwright's own events come some time after it.
            devtools = await tab.devtools()
            devtools.on("Page.windowOpen", lambda _: self._count_pop_ups(+1))
            devtools.on("Page.frameRequestedNavigation", self._announced)
            await devtools.send("Page.enable")
        self._acting_in = list(lineage(frame))
        self.navigated, self._navigation, self._pop_ups_due = None, None, 0
        self._request_due = self.saw_write = False
        self._requests.clear()

    async def until_idle(self, frame: Frame, *, after_scroll: bool = True) -> None:
        """Waits for what a scroll or a move of the pointer set off, in a frame that is watched."""
        await self._activity(frame, lambda: False, after_scroll)

    async def settle(self) -> None:
        if not self._acting_in:  # A write can be held before any action, as that of a `fetch` is.
            return
        started = set(self._requests)
        caused = await self._activity(self._acting_in[0], lambda: bool(self.navigated))
        # What else began meanwhile is the page's own polling.
        started |= {request for request in self._requests if request.url in caused}
        awaited = started | {request for request in self._requests if request.method != "GET"}
        for _ in range(_LOAD_SECONDS * _LOOKS_PER_SECOND):
            if not (self._pop_ups_due or self._request_due):
                break
            # A pop-up that was refused raises no event at all.
            if refusal := self._guarded.take_refusal():
                raise refusal
            await self._until(lambda: not (self._pop_ups_due or self._request_due), 1 / _LOOKS_PER_SECOND)
        await self._until(lambda: bool(self.navigated) or not awaited & self._requests, _REQUEST_SECONDS)
        self._outstanding = set() if self.navigated else started & self._requests
        if frame := self.navigated:
            await self._until(lambda: not self._navigation, NAVIGATION_SECONDS)
            with suppress(PlaywrightError):
                await frame.wait_for_load_state("domcontentloaded", timeout=_LOAD_SECONDS * 1000)

    async def catch_up(self) -> None:
        """Wait, once, for requests that outlasted the latest action. Until then the page shows old data."""
        outstanding, self._outstanding = self._outstanding, set()
        await self._until(lambda: not outstanding & self._requests, _SLOW_REQUEST_SECONDS)

    async def came_by_post(self, tab: Tab) -> bool:
        """Reloading such a page sends its form again. A script may have rewritten the URL since."""
        return bool(self._posted_urls) and await ask(tab.page.main_frame, "loadedUrl") in self._posted_urls

    async def _activity(self, frame: Frame, moot: Callable[[], bool], scrolled: bool = False) -> list[object]:
        """Waits for the timers and requests that activity.js follows. Returns the requests' URLs."""

        async def call(method: str, seconds: float) -> list[object] | None:
            if moot():
                return []
            answer = asyncio.create_task(_call_activity(frame, method, scrolled))
            answer.add_done_callback(lambda _: self._progress.set())
            try:
                await self._until(lambda: answer.done() or moot(), seconds)
                return answer.result() if answer.done() else None
            finally:
                answer.cancel()

        urls = await call("idle", _ACTIVITY_SECONDS)
        return urls if urls is not None else await call("finish", _REQUEST_SECONDS) or []

    async def _until(self, done: Callable[[], bool], seconds: float) -> None:
        """The time in which a person is asked, about a dialog or a held request, does not count."""
        clock = asyncio.get_running_loop().time
        while seconds > 0 and not done():
            self._progress.clear()
            since = clock()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._progress.wait(), min(seconds, _PAUSE_LOOK_SECONDS))
            if not self._deadline.is_paused:
                seconds -= clock() - since

    def _announced(self, event: Mapping[str, str]) -> None:
        self._request_due |= event["disposition"] == "currentTab" and event["url"].startswith("http")

    def _started(self, request: Request) -> None:
        if request.resource_type in ("document", "xhr", "fetch"):
            self._requests.add(request)
            self.saw_write |= request.method != "GET"
        if not request.is_navigation_request():
            return
        self._request_due = False
        self._progress.set()
        if request.method == "POST":
            self._posted_urls.add(request.url)
        elif (source := request.redirected_from) and source.method == "POST":
            self._posted_urls.discard(source.url)
        if (frame := frame_of(request)) in self._acting_in:
            self.navigated, self._navigation = frame, request

    def _ended(self, request: Request) -> None:
        self._requests.discard(request)
        if request is self._navigation and request.failure:
            self._navigation = None
        self._progress.set()

    def _committed(self, frame: Frame) -> None:
        if frame is self.navigated:
            self._navigation = None
        elif frame in self._acting_in:
            self._request_due = False  # It stayed within the document.
        self._progress.set()

    def _count_pop_ups(self, change: int) -> None:
        self._pop_ups_due = max(0, self._pop_ups_due + change)
        self._progress.set()


async def _call_activity(frame: Frame, method: str, argument: object) -> list[object]:
    with suppress(PlaywrightError):  # The document has gone, and its timers with it.
        if isinstance(urls := await frame.evaluate(_CALL_ACTIVITY, [method, argument]), list):
            return urls
    return []
