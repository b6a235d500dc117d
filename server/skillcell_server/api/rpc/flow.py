"""Bounds the memory that calls hold in their messages, however slowly their callers send or read."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message

from skillcell.errors import CHECK_BEFORE_REPEATING, Reason, SkillcellError

_MIB = 1024 * 1024
_SMALL_BYTES = 16 * 1024
_REQUEST_SECONDS = 60
_MOST_REQUEST_BYTES = 32 * _MIB
_UNREAD_SECONDS = 600
_MOST_UNREAD_BYTES = 128 * _MIB
_STALLED_SECONDS = 2


async def read_request(context: grpc.aio.ServicerContext[Any, Any]) -> Any:
    try:
        async with asyncio.timeout(_REQUEST_SECONDS):
            request = await context.read()
    except TimeoutError:
        message = f"The request did not arrive within {_REQUEST_SECONDS} s"
        raise SkillcellError(Reason.TIMED_OUT, message, "Try again") from None
    except DecodeError:
        raise SkillcellError(Reason.BAD_USAGE, "The request is not a message of this call's type") from None
    if request is grpc.aio.EOF:  # type: ignore[attr-defined,unused-ignore]
        raise SkillcellError(Reason.BAD_USAGE, "The call has no request")
    return request


class HeldRequests:
    """The large requests of calls that keep theirs until they end."""

    def __init__(self) -> None:
        self._bytes: Counter[str] = Counter()

    @contextmanager
    def holding(self, subject: str, request: object) -> Iterator[None]:
        size = request.ByteSize() if isinstance(request, Message) else 0
        if size > _SMALL_BYTES and self._bytes[subject] + size > _MOST_REQUEST_BYTES:
            raise SkillcellError(
                Reason.OVERLOADED,
                "Too many of your large calls are under way",
                "Try again when one has ended",
            )
        self._bytes[subject] += size
        try:
            yield
        finally:
            self._bytes -= Counter({subject: size})


@dataclass(frozen=True)
class _PendingWrite:
    subject: str
    held_bytes: int
    began: float


class UnreadReplies:
    """Ends the calls whose callers have stopped reading: after a while, or at once if they hold too much."""

    def __init__(self, seconds: float = _UNREAD_SECONDS, most_bytes: int = _MOST_UNREAD_BYTES) -> None:
        self._seconds = seconds
        self._most_bytes = most_bytes
        self._pending: dict[asyncio.Timeout, _PendingWrite] = {}  # oldest first

    async def send(self, subject: str, write: Callable[[Message], Awaitable[None]], message: Message) -> None:
        size = message.ByteSize()
        try:
            async with asyncio.timeout(self._seconds) as deadline:
                # The message, its bytes, gRPC's copy of them, and what may wait behind it.
                self._pending[deadline] = _PendingWrite(subject, 3 * size + _MIB // 4, time.monotonic())
                try:
                    self._end_the_stalled()
                    # gRPC never frees the message of a write that is cancelled.
                    await (asyncio.shield(write(message)) if size > _SMALL_BYTES else write(message))
                finally:
                    self._pending.pop(deadline, None)
        except TimeoutError:
            text = "The caller stopped reading, so the rest of the reply was dropped"
            raise SkillcellError(Reason.CANCELLED, text, CHECK_BEFORE_REPEATING) from None

    def _end_the_stalled(self) -> None:
        """The subject that holds the most loses its oldest."""
        while sum(write.held_bytes for write in self._pending.values()) > self._most_bytes:
            since, held = time.monotonic() - _STALLED_SECONDS, Counter[str]()
            if not (stalled := {key: write for key, write in self._pending.items() if write.began < since}):
                return
            for write in stalled.values():
                held[write.subject] += write.held_bytes
            deadline = max(stalled, key=lambda key: held[stalled[key].subject])
            del self._pending[deadline]
            if not deadline.expired():
                deadline.reschedule(0)
