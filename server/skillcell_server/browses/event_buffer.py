"""Carries a requester's events to whichever call is listening, and keeps them between calls."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Coroutine
from typing import Any, TypeVar

from skillcell.v1.common_pb2 import Event

T = TypeVar("T")
_MOST_KEPT = 200


class EventBuffer:
    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=_MOST_KEPT)
        self._news = asyncio.Event()

    def emit(self, event: Event) -> None:
        self._events.append(event)
        self._news.set()

    async def during(self, work: Coroutine[Any, Any, T]) -> AsyncGenerator[Event | T, None]:
        """Events as they come, then the work's result. Closing this early cancels the work."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._news.set())
        try:
            while not task.done() or self._events:
                if self._events:
                    yield self._events.popleft()
                else:
                    self._news.clear()
                    await self._news.wait()
            yield task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
