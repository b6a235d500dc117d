"""Lets only a few callers at a time do something that takes much memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class Turns:
    """At most `total` at once, and `each` for one key, so that a key that stalls holds up only itself."""

    def __init__(self, *, each: int, total: int) -> None:
        self._each = each
        self._total = asyncio.Semaphore(total)
        self._own: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def take(self, key: str) -> AsyncIterator[None]:
        own = self._own.setdefault(key, asyncio.Semaphore(self._each))
        async with own, self._total:
            yield
