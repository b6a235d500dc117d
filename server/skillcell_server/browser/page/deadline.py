"""The clock that frees a session from a page that hangs."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._timeout: asyncio.Timeout | None = None
        self._pauses = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.seconds) as self._timeout:
                yield
        finally:
            self._timeout = None

    @property
    def is_paused(self) -> bool:
        """As while a person is asked."""
        return self._pauses > 0

    def restart(self, extra_seconds: float = 0) -> None:
        """For a command that is making progress, or that was asked to wait."""
        if self._timeout and not self._timeout.expired():
            due = asyncio.get_running_loop().time() + self.seconds + extra_seconds
            self._timeout.reschedule(None if self._pauses else due)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        self.restart()
        try:
            yield
        finally:
            self._pauses -= 1
            self.restart()
