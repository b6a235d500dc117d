"""The messages that a caller has not read yet. What it leaves unread moves to the disk."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

from google.protobuf.message import Message

from skillcell.errors import CHECK_BEFORE_REPEATING, SkillcellError
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.runs.spool import Spool, Spooled

M = TypeVar("M", bound=Message)

_MOST_KEPT_BYTES = 256 * 1024
_READING_SECONDS = 1  # A caller that keeps up is spared the disk.
_NO_DISK_SECONDS = 60


class Backlog(Generic[M]):
    def __init__(self, kind: type[M], spool: Spool) -> None:
        self._kind = kind
        self._spool = spool
        self._on_disk: deque[Spooled] = deque()  # These come first.
        self._in_memory: deque[tuple[Iterator[M], int]] = deque()
        self._error: SkillcellError | None = None
        self._ended = False
        self._moving = asyncio.Lock()
        self._news = asyncio.Event()
        self._closed = asyncio.Event()

    def add(self, messages: Iterable[M], size: int) -> None:
        """`size` is the memory that `messages` keeps in use."""
        if not self._ended:
            self._in_memory.append((iter(messages), size))
            self._news.set()

    def end(self, error: SkillcellError | None = None) -> None:
        """Nothing more is added. The reader gets `error` after the last message."""
        if not self._ended:
            self._ended, self._error = True, error
            self._news.set()

    async def free_memory(self) -> None:
        """After `end`. Returns once little is in memory: the rest was read, is on disk, or was given up."""
        if sum(size for _, size in self._in_memory) <= _MOST_KEPT_BYTES:
            return
        if await self._closes_within(_READING_SECONDS):
            return
        try:
            async with self._moving:
                await asyncio.to_thread(self._move_to_disk)
        except Exception as fault:
            if not await self._closes_within(_NO_DISK_SECONDS):
                cause = as_skillcell_error(fault)
                message = f"The result was not read in time, and could not be kept. {cause.message}"
                self._error = SkillcellError(cause.reason, message, CHECK_BEFORE_REPEATING)
                self._in_memory.clear()

    def close(self) -> None:
        """The reader has finished, or has gone."""
        self._ended = True
        self._closed.set()
        self._in_memory.clear()
        self._spool.close()

    async def __aiter__(self) -> AsyncIterator[M]:
        while True:
            async with self._moving:
                if self._on_disk:
                    message: M | None = await asyncio.to_thread(self._next_on_disk)
                else:
                    message = self._next_in_memory()
            if message is not None:
                yield message
            elif self._error:
                raise self._error
            elif self._ended:
                return
            else:
                self._news.clear()
                await self._news.wait()

    async def _closes_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closed.wait(), seconds)
        return self._closed.is_set()

    def _next_on_disk(self) -> M:
        return self._kind.FromString(self._on_disk.popleft().read())

    def _next_in_memory(self) -> M | None:
        while self._in_memory:
            if (message := next(self._in_memory[0][0], None)) is not None:
                return message
            self._in_memory.popleft()
        return None

    def _move_to_disk(self) -> None:
        while (message := self._next_in_memory()) is not None:
            try:
                self._on_disk.append(self._spool.put([message.SerializeToString()]))
            except BaseException:
                self._in_memory.appendleft((iter([message]), 0))
                raise
