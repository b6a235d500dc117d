"""Waits until an action's element is there and ready, and says why when it never is."""

import asyncio
import time
from typing import Any

from playwright.async_api import Frame
from playwright.async_api import TimeoutError as PlaywrightTimeout

from skillcell_server.browser.page.action_waiter import ActionWaiter
from skillcell_server.browser.page.failures import browser_slow, element_missing, failed
from skillcell_server.browser.page.frames import require_own
from skillcell_server.browser.page.keys import Keystroke
from skillcell_server.browser.page.patience import MOST_WAITS, is_surely_absent
from skillcell_server.browser.page.pending_requests import PendingRequests
from skillcell_server.browser.page.tab import Tab
from skillcell_server.browser.page.target import Target, find_target, frame_inside

_POLL_SECONDS = 0.05
_MAX_SCROLLS = 3
_NO_MATCH = "no element matches"


class TargetFinder:
    def __init__(
        self, command: str, tab: Tab, waiter: ActionWaiter, pending: PendingRequests, seconds: float
    ) -> None:
        self.command, self.tab, self.waiter, self.seconds = command, tab, waiter, seconds
        self._pending = pending

    async def element(self, selector: str, how: dict[str, Any]) -> Target:
        """Waits again while the browser is slow, or the page is loading scripts or data to draw from."""
        await self.waiter.watch(self.tab.frame)
        waits = 0
        while True:
            began, waits = time.monotonic(), waits + 1
            found = await self._element_or_obstacle(selector, how)
            if isinstance(found, Target):
                return found
            if found == _NO_MATCH and not await is_surely_absent(await self.tab.locate(selector)):
                if waits == MOST_WAITS:
                    raise browser_slow(self.command, selector)
            elif waits == MOST_WAITS or not self._pending.was_loading_since(self.tab.frame, began):
                raise element_missing(self.command, selector, waits * self.seconds, found)

    async def _element_or_obstacle(self, selector: str, how: dict[str, Any]) -> Target | str:
        tab, scrolls = self.tab, 0
        due = time.monotonic() + self.seconds
        obstacle = _NO_MATCH
        while (left := due - time.monotonic()) > 0:
            try:
                element, look = await tab.locate(selector), how | {"afterScroll": scrolls > 0}
                target = await find_target(tab.frame, element, tab.sites, look, left * 1000)
            except PlaywrightTimeout:
                break
            await self._require_usable(selector, target)
            if target.scrolled and scrolls < _MAX_SCROLLS:
                # The page may draw its list anew, so the selector is looked up again.
                scrolls += 1
                await self.waiter.until_idle(target.frame)
                due = time.monotonic() + left
            elif target.obstacle:
                obstacle = target.obstacle
                await asyncio.sleep(_POLL_SECONDS)
            else:
                return target
        return obstacle

    async def focused(self, key: Keystroke, approved: bool) -> Target:
        """Keys go where the focus is, whichever frame the session has entered."""
        frame: Frame | None = self.tab.page.main_frame
        how = {"action": "key", "kind": key.kind, "exact": approved, "writes": key.writes_text}
        while frame:
            require_own(frame, self.tab.sites)
            target = await find_target(frame, frame, self.tab.sites, how)
            if target.dialog_took_focus:
                raise failed(
                    "The focus moved to a dialog that opened after the field was written in, so the key "
                    "was not pressed",
                    "`snapshot` shows the dialog; `click` one of its buttons, or `press Escape`",
                )
            if not target.is_frame:
                return target
            frame = await frame_inside(target.element)
        raise failed(
            "The focus is in an embedded object, which cannot be driven", "`click` or `fill` a field first"
        )

    async def _require_usable(self, selector: str, target: Target) -> None:
        if target.reused:
            raise failed(
                f"{selector} showed something else once it was scrolled into view, so nothing was done",
                "the list reuses its rows; select the item by its text",
            )
        if target.is_frame:
            if inner := await frame_inside(target.element):
                require_own(inner, self.tab.sites)
            raise failed(f"{selector} is a frame, or has one at its centre", "enter it with `frame` first")
