"""A pool of things that are slow to make and are used once: cells and browser contexts."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, Generic, TypeVar

from skillcell_runner.errors import RunnerError

T = TypeVar("T")
log = logging.getLogger(__name__)

GROWTH = 8  # Under load the pool holds up to this many times its size.
DEMAND_MEMORY_SECONDS = 30.0
REFILL_DELAY_SECONDS = 0.5  # A refill that is not urgent waits this long after a take, to leave it the CPU.
PATIENCE_WITH_A_SPARE = 4  # And this many times as long, if the next taker would not have to wait.
DESTROY_DELAY_SECONDS = 0.03  # Destroying and refilling take every core, so the result is sent first.
CHECK_SECONDS = 2.0
FIRST_BACKOFF_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 10.0


class WarmPool(Generic[T]):
    """Makes items ahead of need. `take` and `discard` bracket a use; no item is handed out twice."""

    def __init__(
        self,
        make: Callable[[], Awaitable[T]],
        destroy: Callable[[T], Awaitable[None]],
        alive: Callable[[T], bool],
        size: int,
    ) -> None:
        self._make, self._destroy, self._alive, self._size = make, destroy, alive, size
        self._ready: deque[T] = deque()
        self._unclaimed: asyncio.Task[T] | None = None  # The refill under way, until a taker claims it.
        self._refiller: asyncio.Task[None] | None = None
        self._background: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._in_use = 0
        self._last_take = -math.inf
        self._first_after_idle = False
        self._peak, self._peak_time = 0, 0.0
        self._closed = False

    @property
    def warm(self) -> int:
        return sum(map(self._alive, self._ready))

    def start(self) -> None:
        if self._refiller is None and self._size > 0:
            self._refiller = asyncio.create_task(self._keep_full())

    async def take(self) -> T:
        """Return a warm item, else the one being made, else a new one. Raises what `make` raises."""
        if self._closed:
            raise RunnerError("The server is stopping.", "Try again once it has restarted.")
        self._in_use += 1
        self._first_after_idle = self._is_idle()
        self._last_take = time.monotonic()
        if self._in_use >= self._peak:
            self._peak, self._peak_time = self._in_use, self._last_take
        self._changed.set()
        self._drop_dead()
        if self._ready:
            return self._ready.pop()  # The newest is the likeliest to be in the caches still.
        making, self._unclaimed = self._unclaimed or self._begin_making(), None
        try:
            return await asyncio.shield(making)
        except BaseException:
            self._in_use -= 1
            self._in_background(self._keep_when_made(making))
            raise

    def discard(self, item: T) -> None:
        """End a use. The item is destroyed in the background."""
        self._in_background(self._destroy_used(item))

    async def aclose(self) -> None:
        """Destroy what is warm, being made or discarded. Items in use are their takers' to discard."""
        self._closed = True
        self._changed.set()
        if self._refiller is not None:
            await self._refiller
        while self._ready:
            self._in_background(self._destroy_quietly(self._ready.pop()))
        while self._background:
            await asyncio.wait(self._background)

    async def _keep_full(self) -> None:
        backoff = FIRST_BACKOFF_SECONDS
        while not self._closed:
            self._drop_dead()
            target = self._target()
            patience = PATIENCE_WITH_A_SPARE if self._ready else 1
            delay = self._last_take + REFILL_DELAY_SECONDS * patience - time.monotonic()
            if len(self._ready) > target:
                self._in_background(self._destroy_quietly(self._ready.popleft()))
            elif len(self._ready) == target:
                await self._wait_for_change(CHECK_SECONDS)
            elif (self._ready or self._first_after_idle) and self._in_use and delay > 0:
                await self._wait_for_change(delay)
            elif await self._refill():
                backoff = FIRST_BACKOFF_SECONDS
            else:
                await self._wait_for_change(backoff)
                backoff = min(backoff * 2, LONGEST_BACKOFF_SECONDS)

    def _target(self) -> int:
        if time.monotonic() - self._peak_time > DEMAND_MEMORY_SECONDS:
            self._peak = self._in_use
        # One to spare while in demand, so that a refill can wait for the end of a use.
        least = self._size if self._is_idle() else max(self._size, 2)
        return max(least, min(self._peak, self._size * GROWTH))

    def _is_idle(self) -> bool:
        return time.monotonic() - self._last_take > DEMAND_MEMORY_SECONDS

    async def _refill(self) -> bool:
        self._unclaimed = making = self._begin_making()
        making.add_done_callback(lambda _: self._changed.set())
        while self._unclaimed is making and not making.done():
            self._changed.clear()
            await self._changed.wait()
        ours, self._unclaimed = self._unclaimed is making, None
        if not making.done():
            return True  # A taker waits for it, and the next refill need not.
        if error := making.exception():
            log.warning("could not refill a warm pool: %s", error)
            return False
        if ours:
            self._ready.append(making.result())
        return self._alive(making.result())

    def _begin_making(self) -> asyncio.Task[T]:
        async def make() -> T:
            return await self._make()

        return asyncio.create_task(make())

    async def _keep_when_made(self, making: asyncio.Task[T]) -> None:
        """The taker has left, so its item is still unused."""
        with suppress(Exception):
            item = await making
            if self._closed or self._refiller is None:
                await self._destroy_quietly(item)
            else:
                self._ready.append(item)

    def _drop_dead(self) -> None:
        for _ in range(len(self._ready)):
            item = self._ready.popleft()
            if self._alive(item):
                self._ready.append(item)
            else:
                self._in_background(self._destroy_quietly(item))

    async def _wait_for_change(self, seconds: float) -> None:
        if self._closed:
            return
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    async def _destroy_used(self, item: T) -> None:
        await asyncio.sleep(DESTROY_DELAY_SECONDS)
        self._in_use = max(0, self._in_use - 1)
        self._changed.set()
        await self._destroy_quietly(item)

    async def _destroy_quietly(self, item: T) -> None:
        try:
            await self._destroy(item)
        except Exception as error:
            log.warning("could not destroy a pooled item: %s", error)

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
