"""The versions of skills that `trust --guard` has put under the guard."""

import asyncio

from skillcell_server.store import trust as stored
from skillcell_server.store.database import Database


class GuardedDigests:
    """Every run asks, so the answers are kept in memory unless another server may share the database."""

    def __init__(self, database: Database, *, shared: bool) -> None:
        self._database = database
        self._shared = shared
        self._known: frozenset[str] | None = None
        self._lock = asyncio.Lock()

    async def has(self, digest: str) -> bool:
        if self._shared:
            return await self._database.call(lambda db: stored.is_guarded(db, digest))
        async with self._lock:
            if self._known is None:
                self._known = await self._database.call(stored.all_guarded)
            return digest in self._known

    async def set(self, digest: str, guarded: bool) -> None:
        async def store() -> None:
            async with self._lock:
                self._known = None
                await self._database.call(lambda db: stored.set_guarded(db, digest, guarded))

        # A caller that hangs up must not free the lock before the write is done.
        await asyncio.shield(store())
