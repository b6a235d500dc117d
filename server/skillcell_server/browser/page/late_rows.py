"""Rows that a page adds by a timer, with no request to wait for."""

import asyncio
import time
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError

from skillcell_server.browser.page.rows import ListView, RowReader

_TIMERS_FIRED = "() => window[Symbol.for('skillcell.timers')]?.()"
_TIMER_SECONDS = 3
_GROWING_SECONDS = 8
# A page that polls always has a timer set, and fifty such pages should not each be waited for.
_PAGES_TO_TELL = 3


class LateRows:
    def __init__(self, reader: RowReader, *, wanted: bool) -> None:
        self._reader = reader
        self._tries = _PAGES_TO_TELL if wanted else 0
        self._has_grown = False

    async def added_to(self, listing: ListView) -> ListView:
        """Waits for the page's short timers, and again for as long as they bring rows."""
        if not (listing.rows and listing.scripted and (self._tries > 0 or self._has_grown)):
            return listing
        self._tries -= 1
        end = time.monotonic() + _GROWING_SECONDS
        while time.monotonic() < end:
            with suppress(PlaywrightError, TimeoutError):
                await asyncio.wait_for(self._reader.tab.frame.evaluate(_TIMERS_FIRED), _TIMER_SECONDS)
            later = await self._reader.settled(lambda _: True, 0)
            if len(later.rows) <= len(listing.rows):
                # A message that has faded meanwhile is what was asked for.
                return later if len(later.rows) == len(listing.rows) else listing
            listing, self._has_grown = later, True
        self._reader.warn("Rows may be missing: the list was still growing when it was read")
        return listing
