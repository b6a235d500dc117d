"""Waits for what an action set off, and for nothing else: an action that starts nothing costs no wait."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Page, Request

from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.frames import frame_of, lineage
from skillcell_server.browser.page.tabs import Tab

NAVIGATION_SECONDS = 15
_LOAD_SECONDS = 5
_REQUEST_SECONDS = 2
_SLOW_REQUEST_SECONDS = 15
_LOOKS_PER_SECOND = 20


class ActionWaiter:
    """Listens only from the first action on, so a run that just reads pays nothing."""

    def __init__(self, guarded: GuardedContext) -> None:
        self.navigated: Frame | None = None
        """Set once the latest action has begun to replace its own document."""
        self._guarded = guarded
        self._context = guarded.context
        self._watched: set[Page] = set()
        self._acting_in: list[Frame] = []
        self._posted_urls: set[str] = set()
        self._requests: set[Request] = set()
        self._outstanding: set[Request] = set()
        self._navigation: Request | None = None
        self._pop_ups_due = 0
        self._request_due = False
        self._progress = asyncio.Event()

    async def begin(self, tab: Tab, frame: Frame) -> None:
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
        self._request_due = False
        self._requests.clear()

    async def settle(self) -> None:
        for _ in range(_LOAD_SECONDS * _LOOKS_PER_SECOND):
            if not (self._pop_ups_due or self._request_due):
                break
            # A pop-up that was refused raises no event at all.
            if refusal := self._guarded.take_refusal():
                raise refusal
            await self._until(lambda: not (self._pop_ups_due or self._request_due), 1 / _LOOKS_PER_SECOND)
        await self._until(lambda: bool(self.navigated) or not self._requests, _REQUEST_SECONDS)
        self._outstanding = set() if self.navigated else set(self._requests)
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

    async def _until(self, done: Callable[[], bool], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not done():
                    self._progress.clear()
                    await self._progress.wait()

    def _announced(self, event: Mapping[str, str]) -> None:
        self._request_due |= event["disposition"] == "currentTab" and event["url"].startswith("http")

    def _started(self, request: Request) -> None:
        if request.resource_type in ("document", "xhr", "fetch"):
            self._requests.add(request)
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
