"""Whether anyone is using the server."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Activity:
    def __init__(self) -> None:
        self._users = 0
        self._last_used = time.monotonic()

    @contextmanager
    def busy(self) -> Iterator[None]:
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            self._last_used = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._users else time.monotonic() - self._last_used
