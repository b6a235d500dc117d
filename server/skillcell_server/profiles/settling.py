"""Ending a context's visit without dropping what a site is just handing it."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import Error, Frame, Request

from skillcell_server.browser.engine import GuardedContext

T = TypeVar("T")

_ANSWER_SECONDS = 10  # From when it was sent. An older request is taken for a long poll.
_BUSY_SECONDS = 4
_STORING_SECONDS = 0.15  # For a page to put away what it was sent.
_MAY_RENEW = ("document", "xhr", "fetch", "ping", "other")


class OpenRequests:
    """A site that replaces a token has spent the old one by the time it answers."""

    def __init__(self, guarded: GuardedContext) -> None:
        self._context, self._network = guarded.context, guarded.network
        self._due: dict[Request, float] = {}
        self._kept_back: Counter[tuple[str, str]] = Counter()
        self._last_answer = 0.0
        self._changed = asyncio.Event()
        guarded.network.has_profile = True
        guarded.context.on("request", self._sent)
        guarded.context.on("requestfinished", self._ended)
        guarded.context.on("requestfailed", self._ended)

    async def settle(self) -> None:
        """Let the pages send nothing more, and wait for the answers to what they have sent."""
        await _side_by_side(map(self._keep_back, self._frames()))
        await self._hear_of_all()
        await self._wait_until(self._quiet_at)
        self._network.is_stopped = True  # For a tab or a frame that has opened meanwhile.

    async def wait_for_answers(self) -> None:
        """To what has been sent so far. The pages go on, and may be left afterwards."""
        await self._hear_of_all()
        sent = list(self._due)
        await self._wait_until(lambda: max((self._due.get(request, 0) for request in sent), default=0))
        await asyncio.sleep(self._last_answer + _STORING_SECONDS - time.monotonic())

    def _frames(self) -> list[Frame]:
        return [frame for page in self._context.pages for frame in page.frames if frame.url]

    async def _hear_of_all(self) -> None:
        """A page reports a request once the script that made it has ended, and so before it answers us."""
        workers = [worker for page in self._context.pages for worker in page.workers]
        await _side_by_side(
            [*(each.evaluate("0") for each in self._frames()), *(each.evaluate("0") for each in workers)]
        )

    async def _wait_until(self, moment: Callable[[], float]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                while (left := moment() - time.monotonic()) > 0:
                    self._changed.clear()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._changed.wait(), left)

    async def _keep_back(self, frame: Frame) -> None:
        """Not by Playwright's `route`, which never reports a request that left while it was being set up."""
        # This fails for a frame in its parent's process, which the parent's session covers.
        session = await self._context.new_cdp_session(frame)

        async def paused(event: dict[str, Any]) -> None:
            """A page that saw its refresh fail might throw its token away, so it gets no answer at all."""
            self._kept_back[event["request"]["method"], event["request"]["url"]] += 1
            self._changed.set()
            if event["resourceType"] == "Document":  # A page cannot be read while one is pending.
                with suppress(Error):
                    which = {"requestId": event["requestId"]}
                    await session.send("Fetch.failRequest", which | {"errorReason": "Aborted"})

        session.on("Fetch.requestPaused", paused)
        await session.send("Fetch.enable")

    def _quiet_at(self) -> float:
        unsent, quiet_at = self._kept_back.copy(), self._last_answer + _STORING_SECONDS
        for request, due in reversed(self._due.items()):
            if unsent[request.method, request.url]:
                unsent[request.method, request.url] -= 1
            else:
                quiet_at = max(quiet_at, due)
        return quiet_at

    def _sent(self, request: Request) -> None:
        if request.resource_type in _MAY_RENEW:
            self._due[request] = time.monotonic() + _ANSWER_SECONDS

    def _ended(self, request: Request) -> None:
        if self._due.pop(request, None):
            # One that was kept back and is given up must not go on standing for one that was sent.
            if request.failure and self._kept_back[request.method, request.url]:
                self._kept_back[request.method, request.url] -= 1
            if request.resource_type != "document":
                self._last_answer = time.monotonic()
            self._changed.set()


async def _side_by_side(askings: Iterable[Awaitable[object]]) -> None:
    """A page may have gone, or may never rest."""
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*askings, return_exceptions=True), _BUSY_SECONDS)


async def despite_cancelling(work: Coroutine[Any, Any, T]) -> T:
    """A caller that is cancelled meanwhile waits for the work to end, and is cancelled then."""
    task, cancelled = asyncio.create_task(work), None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled from (None if task.cancelled() else task.exception())
    return task.result()
