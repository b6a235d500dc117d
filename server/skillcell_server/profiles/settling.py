"""Ending a context's visit without dropping what a site is just handing it."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import Error, Request, Route

from skillcell_server.browser.engine import GuardedContext

T = TypeVar("T")

_ANSWER_SECONDS = 10  # From when it was sent. An older request is taken for a long poll.
_STOP_SECONDS = 2
_STORING_SECONDS = 0.15  # For a page to put away what it was sent.
_MAY_RENEW = ("document", "xhr", "fetch", "ping", "other")


class OpenRequests:
    """A site that replaces a token has spent the old one by the time it answers."""

    def __init__(self, guarded: GuardedContext) -> None:
        self._context = context = guarded.context
        guarded.network.has_profile = True
        self._due: dict[Request, float] = {}
        self._last_answer = 0.0
        self._changed = asyncio.Event()
        context.on("request", self._sent)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    async def settle(self) -> None:
        """Let the pages send nothing more, and wait for the answers to what they have sent."""
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._context.route("**", self._stall), _STOP_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                while (left := self._quiet_at() - time.monotonic()) > 0:
                    self._changed.clear()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._changed.wait(), left)

    def _quiet_at(self) -> float:
        return max([self._last_answer + _STORING_SECONDS, *self._due.values()])

    def _sent(self, request: Request) -> None:
        if request.resource_type in _MAY_RENEW:
            self._due[request] = time.monotonic() + _ANSWER_SECONDS

    def _ended(self, request: Request) -> None:
        if self._due.pop(request, None):
            if request.resource_type != "document":
                self._last_answer = time.monotonic()
            self._changed.set()

    async def _stall(self, route: Route) -> None:
        """A page that saw its refresh fail might throw its token away, so it gets no answer at all."""
        self._due.pop(route.request, None)
        self._changed.set()
        if route.request.is_navigation_request():  # A page cannot be read while one is pending.
            with suppress(Error):
                await route.abort("aborted")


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
