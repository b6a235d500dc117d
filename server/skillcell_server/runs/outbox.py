"""What a run sends its caller. Bounded, so that a slow reader and a loud skill cannot fill memory."""

from collections.abc import Iterator

from skillcell.errors import SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_NAVIGATED, EVENT_KIND_WARNING, Event
from skillcell.v1.run_pb2 import FileChunk, FileKind, RunResponse, RunResult
from skillcell_server.runs.backlog import Backlog
from skillcell_server.runs.spool import PIECE_BYTES, Spool

LARGEST_INLINE_OUTPUT = 2 * 1024 * 1024
_MOST_NOTICES = 1000
_STORED_STDERR_BYTES = 64 * 1024
_LONGEST_MESSAGE = 2000
_MESSAGE_BYTES = 1024  # what an empty one takes in memory


def chunks(kind: FileKind.ValueType, path: str, data: bytes) -> Iterator[FileChunk]:
    for start in range(0, len(data) or 1, PIECE_BYTES):
        yield FileChunk(kind=kind, path=path, data=data[start : start + PIECE_BYTES])


class Outbox:
    def __init__(self, run_id: str, max_log_bytes: int, spool: Spool) -> None:
        self.backlog = Backlog(RunResponse, spool)
        self._run_id = run_id
        self._max_log_bytes = max_log_bytes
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
        self._send(RunResponse(run_id=self._run_id, event=event))

    def warn(self, message: str) -> None:
        self.event(Event(kind=EVENT_KIND_WARNING, message=message))

    def stderr(self, data: bytes) -> None:
        self._tail += data
        if len(self._tail) > 2 * _STORED_STDERR_BYTES:
            del self._tail[:-_STORED_STDERR_BYTES]
        room = self._max_log_bytes - self._logged
        self._logged += len(data)
        if room > 0:
            self._send(RunResponse(run_id=self._run_id, stderr=data[:room]))
        if 0 <= room < len(data):
            self.warn(f"stderr passed {self._max_log_bytes:,} bytes; the rest is dropped")

    def file(self, kind: FileKind.ValueType, path: str, data: bytes) -> None:
        run_id = self._run_id
        self.backlog.add((RunResponse(run_id=run_id, file=c) for c in chunks(kind, path, data)), len(data))

    def finish(self, result: RunResult) -> None:
        self._send(RunResponse(run_id=self._run_id, result=result))
        self.backlog.end()

    def fail_call(self, error: SkillcellError) -> None:
        self.backlog.end(error)

    def _send(self, message: RunResponse) -> None:
        self.backlog.add([message], message.ByteSize() + _MESSAGE_BYTES)
