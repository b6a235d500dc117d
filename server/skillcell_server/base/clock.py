"""A run's clock, which stands still while a person is asked."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Clock:
    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None
        self._ring: Callable[[], None] = lambda: None
        self._patience = 0.0
        self._pauses = 0
        self._left = self._counted_until = 0.0
        self._stopped_timer: asyncio.TimerHandle | None = None

    def start(self, seconds: float, ring: Callable[[], None], *, patience: float) -> None:
        """Ring after `seconds`, not counting up to `patience` seconds of waiting for a person."""
        self.stop()
        self._ring, self._patience = ring, patience
        self._timer = asyncio.get_running_loop().call_later(seconds, ring)

    def allow_waiting(self, seconds: float) -> None:
        self._patience = seconds

    def extend(self, seconds: float) -> None:
        """For a wait that is not the run's own doing. While the clock stands still, none counts anyway."""
        if (timer := self._timer) and not timer.cancelled():
            timer.cancel()
            self._timer = asyncio.get_running_loop().call_at(timer.when() + seconds, self._ring)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    @contextmanager
    def paused(self) -> Iterator[float]:
        """Yields how long the person may take. Pauses may overlap, as when a write is held in a handoff."""
        loop = asyncio.get_running_loop()
        if self._timer and self._timer is not self._stopped_timer:
            self._stopped_timer, self._left = self._timer, self._timer.when() - loop.time()
            self._timer.cancel()
        self._count_pauses(+1)
        try:
            yield max(self._patience, 0)
        finally:
            self._count_pauses(-1)
            if not self._pauses and self._timer and self._timer is self._stopped_timer:
                self._timer = loop.call_later(self._left, self._ring)

    def _count_pauses(self, change: int) -> None:
        now = time.monotonic()
        if self._pauses:
            self._patience -= now - self._counted_until
        self._pauses, self._counted_until = self._pauses + change, now
