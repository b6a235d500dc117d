"""One tab. A command gets its frame and its elements here, and only within the session's sites."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from playwright.async_api import CDPSession, Frame, Locator, Page

from skillcell_server.browser.engine.page_scripts import find
from skillcell_server.browser.page.elements import REF, Ref
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.frames import require_own
from skillcell_server.browser.page.secret_guard import SecretGuard
from skillcell_server.policy.sites import Sites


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
