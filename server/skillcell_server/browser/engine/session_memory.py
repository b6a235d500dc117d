"""One session's share of the browser's memory: which processes are its own, and whether it has failed."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from playwright.async_api import Browser, BrowserContext, Error, Page

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.renderers import (
    frame_processes,
    worker_processes,
)
from skillcell_server.browser.recording.durable_bodies import keep_bodies_again

_SEARCH_SECONDS = 10  # For one page, so that a stuck one cannot stop all measuring.
_HINT = "open fewer or lighter pages at once, or have the operator raise SKILLCELL_PAGE_MEMORY_BYTES"


class SessionMemory:
    def __init__(self, context: BrowserContext, context_id: str, measure: Callable[[], Awaitable[None]]):
        self.context, self.context_id = context, context_id
        self.pids: set[int] = set()
        self._failed = asyncio.Event()
        self.failure: SkillcellError | None = None
        self._measure = measure

    def fail(self, message: str) -> None:
        self.failure = self.failure or SkillcellError(Reason.OUT_OF_MEMORY, message, _HINT)
        self._failed.set()

    async def exceeded(self) -> SkillcellError:
        await self._failed.wait()
        assert self.failure
        return self.failure

    def require_room(self) -> None:
        """By the latest measurement."""
        if self.failure:
            raise self.failure

    async def check(self) -> None:
        """By a new one, so that a run cannot end between two."""
        await self._measure()
        self.require_room()


async def find_pages(memory: SessionMemory) -> None:
    for page in memory.context.pages:
        with suppress(Error, TimeoutError):  # It has closed, or it hangs.
            async with asyncio.timeout(_SEARCH_SECONDS):
                found = await frame_processes(await memory.context.new_cdp_session(page))
                memory.pids.update(found)
                await keep_bodies_again(page)


async def find_workers(browser: Browser, sessions: Collection[SessionMemory]) -> None:
    """A shared worker keeps its process after the tab that started it has closed."""
    with suppress(Error):
        session = await browser.new_browser_cdp_session()
        targets = (await session.send("Target.getTargets"))["targetInfos"]
        contexts = {target["targetId"]: target.get("browserContextId") for target in targets}
        for worker, pid in (await worker_processes(session)).items():
            for memory in sessions:
                if memory.context_id == contexts.get(worker):
                    memory.pids.add(pid)


def fail_on_crash(memory: SessionMemory) -> None:
    def crashed(_page: Page) -> None:
        memory.fail(
            "A page's process ended in the remote browser, most likely for using more memory than "
            "PAGE_MEMORY_BYTES or the browser's container allows"
        )

    memory.context.on("page", lambda page: page.on("crash", crashed))
    for page in memory.context.pages:
        page.on("crash", crashed)
