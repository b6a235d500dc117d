"""Keeps each session's pages, with their frames and workers, under `PAGE_MEMORY_BYTES`.

A renderer process serves one context only. Reading the sizes of all is cheap, and finding out whose each
one is costs a trace, so that is done only once some session could be near the limit.
"""

import asyncio
import logging
import time
from typing import Self

from playwright.async_api import Browser, BrowserContext, CDPSession

from skillcell_server.browser.engine.renderers import (
    POLL_SECONDS,
    Renderers,
    Usage,
)
from skillcell_server.browser.engine.session_memory import (
    SessionMemory,
    fail_on_crash,
    find_pages,
    find_workers,
)

log = logging.getLogger(__name__)

_BLANK_PAGE_BYTES = 32 * 2**20
_SEARCH_AGAIN_SECONDS = 3  # A search can miss an owner, as when a page is between two processes.


class PageMemory:
    def __init__(self, browser: Browser, limit: int, renderers: Renderers | None) -> None:
        """`renderers` is None for a remote browser, whose entry point kills those that are too large."""
        self._browser, self._limit, self._renderers = browser, limit, renderers
        self._sessions: list[SessionMemory] = []
        self._ownerless: dict[int, int] = {}  # How large each was when no owner was found.
        self._searched_at = 0.0
        self._measuring = asyncio.Lock()
        self._poller: asyncio.Task[None] | None = None

    @classmethod
    async def of(cls, browser: Browser, session: CDPSession, limit: int, *, remote: bool) -> Self:
        if remote:
            return cls(browser, limit, None)
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        renderers = Renderers(next(each["id"] for each in processes if each["type"] == "browser"))
        if not renderers.zygotes:
            log.warning("PAGE_MEMORY_BYTES is not enforced: /proc does not list the browser's processes")
        return cls(browser, limit, renderers)

    def watch(self, context: BrowserContext, context_id: str) -> SessionMemory:
        memory = SessionMemory(context, context_id, self._measure)
        self._sessions.append(memory)
        if self._renderers is None:
            fail_on_crash(memory)
        elif self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        return memory

    def forget(self, memory: SessionMemory) -> None:
        self._sessions.remove(memory)

    async def _poll(self) -> None:
        while self._sessions and self._browser.is_connected():
            await asyncio.sleep(POLL_SECONDS)
            await self._measure()

    async def _measure(self) -> None:
        if not (renderers := self._renderers) or not self._enforce(renderers):
            return
        async with self._measuring:
            for memory in sorted(self._sessions, key=lambda each: len(each.pids)):
                if not self._enforce(renderers):
                    return
                await find_pages(memory)
            if self._enforce(renderers):
                await find_workers(self._browser, self._sessions)
                self._enforce(renderers)
                self._searched_at = time.monotonic()
                self._ownerless = {pid: use.peak for pid, use in self._unowned(renderers.usage()).items()}
                renderers.kill({pid for pid, peak in self._ownerless.items() if peak > 2 * self._limit})

    def _enforce(self, renderers: Renderers) -> bool:
        """Ends the sessions that are known to be over. True if processes of unknown owner could matter."""
        usage, largest = renderers.usage(), 0
        for memory in self._sessions:
            memory.pids &= usage.keys()
            own = [usage[pid] for pid in memory.pids]
            held = max([sum(use.now for use in own), *(use.peak for use in own)])
            if held > self._limit or memory.failure:
                memory.fail(
                    f"The session's pages used more than {self._limit / 2**20:,.0f} MiB of memory, "
                    "the limit that PAGE_MEMORY_BYTES sets"
                )
                renderers.kill(memory.pids)
            else:
                largest = max(largest, held)
        unowned = self._unowned(usage)
        grown = [max(0, use.peak - self._ownerless.get(pid, 0)) for pid, use in unowned.items()]
        of_others = _BLANK_PAGE_BYTES * (len(self._sessions) - 1)
        could_be_over = largest + sum(use.peak for use in unowned.values()) - of_others > self._limit
        is_news = sum(grown) > min(_BLANK_PAGE_BYTES, self._limit // 16)
        is_due = bool(unowned) and time.monotonic() > self._searched_at + _SEARCH_AGAIN_SECONDS
        return (could_be_over and (is_news or is_due)) or max(grown, default=0) > self._limit // 2

    def _unowned(self, usage: dict[int, Usage]) -> dict[int, Usage]:
        owned = {pid for memory in self._sessions for pid in memory.pids}
        return {pid: use for pid, use in usage.items() if pid not in owned}
