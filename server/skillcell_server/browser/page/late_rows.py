"""Rows that a page adds by a timer or from a WebSocket, with no request to wait for."""

import asyncio
import time
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.rows import ListView, RowReader

LONGEST_TIMER_MS = 60_000

_FIRED = "(how) => window[Symbol.for('skillcell.timers')]?.fired(how)"
_CAUSE = "(rows) => window[Symbol.for('skillcell.timers')]?.cause(rows)"
# A browse waits for longer timers than a run does, to learn whether they bring rows. So does an empty list.
_EXPLORING_MS = 5000
_NO_ROWS_MS = 10_000
_SPARE_SECONDS = 5
_GROWING_SECONDS = 8
_GROWING_BY_TIMER_SECONDS = 40
# A page that polls always has a timer set, and fifty such pages should not each be waited for.
_PAGES_TO_TELL = 3
_SOCKET_ROWS = (
    "Rows may be missing: they arrive over a WebSocket, which does not say when a list is complete."
    " `wait` for a sign that it is"
)
_SOCKET_OPEN = "There are no rows, but the page has a WebSocket open, over which they may yet come"


async def timers_fired(frame: Frame, longest_ms: int, *, intervals: bool) -> None:
    """Also until the page's WebSockets have answered. Short timers are always waited for."""
    with suppress(PlaywrightError, TimeoutError):
        waiting = frame.evaluate(_FIRED, {"longest": longest_ms, "intervals": intervals})
        await asyncio.wait_for(waiting, longest_ms / 1000 + _SPARE_SECONDS)


class LateRows:
    def __init__(
        self, reader: RowReader, deadline: Deadline, *, wanted: bool, exploring: bool, timer_ms: int
    ) -> None:
        """`timer_ms` is the delay of timers that are known to bring rows."""
        self._reader, self._deadline = reader, deadline
        self._tries = _PAGES_TO_TELL if wanted or exploring else 0
        self._exploring, self._known_ms = exploring, timer_ms
        self._has_grown = self._has_socket = False
        self.timer_ms = 0
        """The longest delay after which rows came."""
        self.by_socket = False

    async def added_to(self, listing: ListView) -> ListView:
        """Waits for the page's timers and sockets, and again for as long as they bring rows."""
        if not (listing.scripted and (self._tries > 0 or self._has_grown or self._known_ms)):
            return listing
        self._tries -= 1
        began = time.monotonic()
        while True:
            await self._note_cause()
            # A delay may be drawn at random.
            known = max(self._known_ms, 2 * self.timer_ms)
            if time.monotonic() > began + (_GROWING_BY_TIMER_SECONDS if known else _GROWING_SECONDS):
                break
            longest = known or (_NO_ROWS_MS if not listing.rows else _EXPLORING_MS * self._exploring)
            self._deadline.restart(longest / 1000)
            await timers_fired(self._reader.tab.frame, longest, intervals=bool(known))
            self._deadline.restart()
            later = await self._reader.settled(lambda _: True, 0)
            if len(later.rows) <= len(listing.rows):
                await self._note_cause()
                # A message that has faded meanwhile is what was asked for.
                return later if len(later.rows) == len(listing.rows) else listing
            listing, self._has_grown = later, True
        if self._known_ms:
            raise failed("The page's timers were still adding rows, so the list is incomplete", "try again")
        self._reader.warn("Rows may be missing: the list was still growing when it was read")
        return listing

    async def _note_cause(self) -> None:
        with suppress(PlaywrightError):
            rows = await self._reader.tab.locate(self._reader.selector)
            # The page's own world answers, so the answer may be anything.
            match await rows.evaluate_all(_CAUSE):
                case [int(delay), bool(by_socket), bool(is_open)]:
                    self.timer_ms = min(max(self.timer_ms, delay), LONGEST_TIMER_MS // 2)
                    self.by_socket |= by_socket
                    self._has_socket = is_open

    def warn_of_sockets(self, *, has_rows: bool) -> None:
        if self.by_socket or (self._has_socket and not has_rows):
            self._reader.warn(_SOCKET_ROWS if has_rows else _SOCKET_OPEN)
