"""The tokens that this server knows to be revoked, and the work that each token has under way."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial

from skillcell_server.auth.keyring import bad_token

# Cuts the work's network before it returns. It may return a task that ends when the work has.
Stop = Callable[[], asyncio.Task[None] | None]

_WIND_DOWN_SECONDS = 10


class Revocations:
    """All in memory, so that a revoke holds whatever the database does."""

    def __init__(self) -> None:
        self._revoked: set[str] = set()
        self._watchers: dict[object, tuple[str, Stop]] = {}

    @property
    def in_use(self) -> set[str]:
        return {token_id for token_id, _ in self._watchers.values()}

    def is_revoked(self, token_id: str) -> bool:
        return token_id in self._revoked

    def require_in_force(self, token_id: str) -> None:
        if token_id in self._revoked:
            raise bad_token("was revoked")

    def watch(self, token_id: str, stop: Stop) -> Callable[[], object]:
        """Refuses a revoked token. Otherwise a revoke calls `stop`, until the result is called."""
        self.require_in_force(token_id)
        self._watchers[key := object()] = token_id, stop
        return partial(self._watchers.pop, key, None)

    async def enforce(self, token_ids: Iterable[str]) -> None:
        """When this returns, the work of these tokens sends nothing."""
        self._revoked |= (revoked := set(token_ids))
        stops = [stop for token_id, stop in self._watchers.values() if token_id in revoked]
        if ending := {task for stop in stops if (task := stop())}:
            await asyncio.wait(ending, timeout=_WIND_DOWN_SECONDS)
