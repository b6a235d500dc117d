"""What a run sends its caller. Bounded, so that a slow reader and a loud skill cannot fill memory."""

import asyncio
from collections.abc import AsyncIterator, Iterator

from skillcell.errors import SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_NAVIGATED, EVENT_KIND_WARNING, Event
from skillcell.v1.run_pb2 import FileChunk, FileKind, RunResponse, RunResult

CHUNK_BYTES = 1024 * 1024
LARGEST_INLINE_OUTPUT = 2 * CHUNK_BYTES
_MOST_NOTICES = 1000
_STORED_STDERR_BYTES = 64 * 1024
_LONGEST_MESSAGE = 2000


def chunks(kind: FileKind.ValueType, path: str, data: bytes) -> Iterator[FileChunk]:
    for start in range(0, len(data) or 1, CHUNK_BYTES):
        yield FileChunk(kind=kind, path=path, data=data[start : start + CHUNK_BYTES])


class Outbox:
    def __init__(self, run_id: str, max_log_bytes: int) -> None:
        self._run_id = run_id
        self._max_log_bytes = max_log_bytes
        self._messages: asyncio.Queue[RunResponse | SkillcellError] = asyncio.Queue()
        self._notices = 0
        self._logged = 0
        self._tail = bytearray()

    @property
    def stderr_tail(self) -> str:
        return self._tail[-_STORED_STDERR_BYTES:].decode(errors="replace")

    def event(self, event: Event) -> None:
        # A page can cause these without end; a question for a person must always get through.
        if event.kind in (EVENT_KIND_WARNING, EVENT_KIND_NAVIGATED):
            self._notices += 1
            if self._notices == _MOST_NOTICES:
                event = Event(
                    kind=EVENT_KIND_WARNING, message="There are too many notices; the rest are left out"
                )
            elif self._notices > _MOST_NOTICES:
                return
        event.message = event.message[:_LONGEST_MESSAGE]
        self._messages.put_nowait(RunResponse(run_id=self._run_id, event=event))

    def warn(self, message: str) -> None:
        self.event(Event(kind=EVENT_KIND_WARNING, message=message))

    def stderr(self, data: bytes) -> None:
        self._tail += data
        if len(self._tail) > 2 * _STORED_STDERR_BYTES:
            del self._tail[:-_STORED_STDERR_BYTES]
        room = self._max_log_bytes - self._logged
        self._logged += len(data)
        if room > 0:
            self._messages.put_nowait(RunResponse(run_id=self._run_id, stderr=data[:room]))
        if 0 <= room < len(data):
            self.warn(f"stderr passed {self._max_log_bytes:,} bytes; the rest is dropped")

    def file(self, kind: FileKind.ValueType, path: str, data: bytes) -> None:
        for chunk in chunks(kind, path, data):
            self._messages.put_nowait(RunResponse(run_id=self._run_id, file=chunk))

    def finish(self, result: RunResult) -> None:
        self._messages.put_nowait(RunResponse(run_id=self._run_id, result=result))

    def fail_call(self, error: SkillcellError) -> None:
        self._messages.put_nowait(error)

    async def __aiter__(self) -> AsyncIterator[RunResponse]:
        while True:
            message = await self._messages.get()
            if isinstance(message, SkillcellError):
                raise message
            yield message
            if message.HasField("result"):
                return
