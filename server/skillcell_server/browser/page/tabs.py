"""A session's tabs. A pop-up is a tab like any other, but does not become the active one."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Frame, Locator, Page, Response
from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.page_scripts import ask, find
from skillcell_server.browser.page.elements import REF, Ref
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.frames import require_own
from skillcell_server.browser.page.secret_guard import SecretGuard
from skillcell_server.policy.sites import Sites

_MOST_STATUSES = 100


class Background:
    """Work that an event starts. It ends with the context at the latest."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(self._quietly(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    @staticmethod
    async def _quietly(work: Coroutine[Any, Any, None]) -> None:
        with suppress(PlaywrightError):
            await work


class Tab:
    def __init__(self, tab_id: int, page: Page, sites: Sites, secrets: SecretGuard) -> None:
        self.id = tab_id
        self.page = page
        self.sites = sites
        self.is_callers = False
        """A command opened it, and not a page."""
        self.refs: dict[str, Ref] = {}
        self.frame_holders: dict[Frame, Ref] = {}
        """The <iframe> of each frame that the latest snapshot showed."""
        self.stays_in: Frame | None = None
        """While a command works in a ref's frame: the frame that the session is really in."""
        self.last_snapshot: str | None = None
        self.secrets = secrets
        self.last_load = ("", 0)
        """The URL and HTTP status of the page that `goto` last opened."""
        self.status, self.loads = 0, 0
        """The HTTP status of the page that it shows, and how many pages have come."""
        self.entered: Frame | None = None
        self.error_page_shown = asyncio.Event()
        self._devtools: CDPSession | None = None

    @property
    def frame(self) -> Frame:
        """The frame that commands work in. Its site is checked at each use, as it may navigate."""
        if self.entered is None:
            return self.page.main_frame
        if self.entered.is_detached():
            self.enter(None)
            raise failed("The frame has left the page", "commands now go to the main frame")
        require_own(self.entered, self.sites)
        return self.entered

    def enter(self, frame: Frame | None) -> None:
        self.entered, self.refs = frame, {}

    @contextmanager
    def in_frame_of(self, words: Iterable[str]) -> Iterator[None]:
        """A command that names a ref from `snapshot --frames` works as if that ref's frame were entered."""
        before = self.entered
        frames = {self.refs[word].frame for word in words if word in self.refs}
        if len(frames) > 1:
            raise failed("Those refs are in different frames", "a command works within one frame")
        if not frames or frames == {before or self.page.main_frame} or (frame := frames.pop()).is_detached():
            yield
            return
        self.entered, self.stays_in = frame, before or self.page.main_frame
        try:
            yield
        finally:
            self.stays_in = None
            if self.entered is frame:
                self.entered = before

    async def locate(self, selector: str, *, always_masked: bool = False) -> Locator:
        frame = self.frame
        if not REF.fullmatch(selector):
            parts = await self.secrets.selector_parts(frame, selector, always_masked)
            return find(frame, "document").locator(" >> ".join(parts))
        ref = self.refs.get(selector)
        if ref and ref.frame is frame and await ref.is_live():
            if always_masked:  # A ref dies with its document, so telling this one is enough.
                await self.secrets.selector_parts(frame, "*", always_masked)
            return ref.locator
        raise failed(
            f"Ref {selector} not found.",
            "a ref expires when its element is removed or renamed; run `snapshot` again",
        )

    async def devtools(self) -> CDPSession:
        if self._devtools is None:
            self._devtools = await self.page.context.new_cdp_session(self.page)
        return self._devtools


class Tabs:
    def __init__(
        self,
        context: BrowserContext,
        first: Page,
        sites: Sites,
        limit: int,
        on_page: Callable[[str], None],
        secrets: SecretGuard,
        warn: Callable[[str], None],
    ) -> None:
        self._warn = warn
        self._warned_of_limit = False
        self._context = context
        self._sites = sites
        self._limit = limit
        self._secrets = secrets
        self._on_page = on_page
        self._open: dict[Page, Tab] = {}
        self._last_id = 0
        self._background = Background()
        self._statuses: dict[str, int] = {}  # By URL, since a pop-up's first answer comes before its tab.
        self._adopt(first)
        self.active: Tab | None = self._open[first]
        context.on("page", self._adopt)
        context.on("response", self._answered)

    def __iter__(self) -> Iterator[Tab]:
        return iter(list(self._open.values()))

    def __len__(self) -> int:
        return len(self._open)

    async def get(self, tab_id: int | None) -> Tab:
        if tab_id is None:
            return self.active or await self.open()
        for tab in self:
            if tab.id == tab_id:
                return tab
        raise SkillcellError(Reason.NOT_FOUND, f"Tab {tab_id} not found", "`tabs` lists the open ones")

    async def open(self) -> Tab:
        tab = self._open.get(await self._context.new_page()) if len(self) < self._limit else None
        if tab is None:
            raise failed(f"The limit of {self._limit} tabs is reached", "`closetab` frees one")
        self.active, tab.is_callers = tab, True
        return tab

    def _adopt(self, page: Page) -> None:
        if not page.url:  # Its first request became a download, which goes on without it.
            self._background.start(page.close())
            return
        if len(self) >= self._limit:
            if not self._warned_of_limit:
                self._warned_of_limit = True
                self._warn(f"A pop-up was closed, since {self._limit} tabs are open. `closetab` frees one")
            self._background.start(page.close())
            return
        self._last_id += 1
        tab = self._open[page] = Tab(self._last_id, page, self._sites, self._secrets)
        page.on("framenavigated", lambda frame: self._navigated(tab, frame))
        page.on("close", self._forget)
        page.on("crash", self._crashed)
        page.on("download", lambda _: self._background.start(self._close_if_unused(tab)))
        self._navigated(tab, page.main_frame)

    async def _close_if_unused(self, tab: Tab) -> None:
        """A script opened a blank tab, and then sent it to a download."""
        page = tab.page
        is_blank = page.url == "about:blank" and tab is not self.active
        if is_blank and tab.id > 1 and not tab.is_callers and not await ask(page.main_frame, "text"):
            await page.close()

    def _answered(self, response: Response) -> None:
        if response.request.is_navigation_request():
            self._statuses[response.url.partition("#")[0]] = response.status
            if len(self._statuses) > _MOST_STATUSES:
                del self._statuses[next(iter(self._statuses))]

    def _navigated(self, tab: Tab, frame: Frame) -> None:
        if frame.parent_frame is None:
            if status := self._statuses.pop(frame.url.partition("#")[0], 0):
                tab.status, tab.loads = status, tab.loads + 1
            elif not frame.url.startswith("http"):
                tab.status = 0
            if tab.entered and tab.entered.is_detached():
                tab.enter(None)
            if frame.url.startswith("http"):
                self._on_page(frame.url)
            elif frame.url.startswith("chrome-error:"):
                tab.error_page_shown.set()

    def _forget(self, page: Page) -> None:
        if self._open.pop(page, None) is self.active:
            self.active = next(reversed(self._open.values()), None)

    def _crashed(self, page: Page) -> None:
        self._forget(page)
        self._background.start(page.close())
