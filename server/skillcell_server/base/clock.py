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
        """Yields how long the person may take."""
        loop, timer, began = asyncio.get_running_loop(), self._timer, time.monotonic()
        left = timer.when() - loop.time() if timer else 0
        if timer:
            timer.cancel()
        try:
            yield max(self._patience, 0)
        finally:
            self._patience -= time.monotonic() - began
            if timer and self._timer is timer:
                self._timer = loop.call_later(left, self._ring)
