"""Running one job in one cell. The caller owns the clock: it cancels `execute`, then destroys the cell."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import PurePosixPath
from typing import Literal, Protocol

from skillcell_runner.cell import Cell
from skillcell_runner.errors import MIB, CellFileError, out_of_memory, too_many_files
from skillcell_runner.framing import PIECE_BYTES, Frame, encode, malformed
from skillcell_runner.guest.frames import HEADER, MAX_OUT_FILES, MAX_PATH_BYTES, Kind
from skillcell_runner.stream_limits import JobQuota, safe_name

CELL_PATH_HINT = (
    "A command's paths are inside the cell, not on your machine. Write under $SKILLCELL_OUT or /tmp."
)
_LARGE_FILES_BYTES = 2 * MIB


class StreamedFile(Protocol):
    """A file that is not in memory."""

    def __len__(self) -> int: ...

    def __aiter__(self) -> AsyncIterator[bytes]: ...


@dataclass(frozen=True)
class Job:
    files: Mapping[str, bytes]
    inputs: Mapping[str, bytes | StreamedFile]
    language: Literal["python", "typescript"]
    test: bool
    argv: Sequence[str]
    environment: Mapping[str, str]
    token: str
    max_output_bytes: int
    max_transfer_bytes: int
    max_stderr_bytes: int = 16 * MIB
    max_requests: int = 100_000
    # Awaited once, before $SKILLCELL_OUT takes more than a little memory.
    before_large_files: Callable[[], Awaitable[None]] | None = None


@dataclass(frozen=True)
class HttpRequest:
    method: str
    target: str
    token: str  # The bearer, or "".
    body: bytes


@dataclass(frozen=True)
class HttpReply:
    status: int
    content_type: str
    body: bytes


@dataclass(frozen=True)
class Finished:
    status: int  # Negative for a signal.
    stdout: bytes
    out_files: dict[str, bytes]  # By names that cannot escape a folder.


class CellFiles(Protocol):
    """Files by their path in the cell. Both methods raise CellFileError."""

    async def read(self, path: str) -> bytes:
        """A relative path is tried in $SKILLCELL_OUT, $SKILLCELL_IN, then the skill's folder."""

    async def write(self, path: str, data: bytes) -> str:
        """A relative path is in $SKILLCELL_OUT. Returns the absolute path."""


class JobHost(Protocol):
    """An exception from either method ends the job, and `execute` raises it."""

    async def request(self, request: HttpRequest, files: CellFiles) -> HttpReply:
        """Runs in a task of its own, which is cancelled when the script hangs up or ends."""

    async def stderr(self, data: bytes) -> None:
        """The script's output waits while this does."""


async def execute(cell: Cell, job: Job, host: JobHost) -> Finished:
    """Run the job to its end, or raise a RunnerError. No request is still being served afterwards."""
    if not cell.has_files:
        _check_files(job)
    cell.claim(job.language == "typescript", job.max_transfer_bytes)
    try:
        async with asyncio.TaskGroup() as tasks:
            await _send_job(cell, job)
            return await _Execution(cell, job, host, tasks).follow()
    except BaseExceptionGroup as errors:
        first = errors.exceptions[0]
    raise first


def _check_files(job: Job) -> None:
    if sum(map(len, job.inputs.values())) > job.max_transfer_bytes:
        message = f"The input files are over the limit of {job.max_transfer_bytes:,} bytes."
        raise CellFileError(message, "Send fewer or smaller files.")
    for files in (job.files, job.inputs):
        _check_no_file_is_a_folder({safe_name(name.encode(errors="surrogatepass")): b"" for name in files})


async def _send_job(cell: Cell, job: Job) -> None:
    """In pieces, so that no file is copied whole. A small job goes in one write."""
    unsent = bytearray()
    for folder, files in () if cell.has_files else ((b"skill/", job.files), (b"in/", job.inputs)):
        for name in files:
            head = folder + safe_name(name.encode()).encode() + b"\0"
            unsent += HEADER.pack(Kind.PLACE, 0, len(head) + len(files[name])) + head
            async for piece in _pieces(files[name]):
                unsent += piece
                if len(unsent) >= PIECE_BYTES:
                    await cell.send(bytes(unsent))
                    unsent.clear()
    if cell.serves_batch and not cell.has_files:
        unsent += encode(Kind.BATCH, 0)
    cell.has_files = True
    start = {
        "language": job.language,
        "test": job.test,
        "argv": list(job.argv),
        "environment": {name: value for name, value in job.environment.items() if name and "=" not in name},
        "token": job.token,
        "max_transfer_bytes": job.max_transfer_bytes,
    }
    await cell.send(bytes(unsent) + encode(Kind.START, 0, json.dumps(start).encode()))


async def _pieces(content: bytes | StreamedFile) -> AsyncIterator[bytes]:
    if isinstance(content, bytes):
        for start in range(0, len(content), PIECE_BYTES):
            yield content[start : start + PIECE_BYTES]
    else:
        async for piece in content:
            yield piece


def _check_no_file_is_a_folder(files: Mapping[str, bytes]) -> None:
    for folder in {name.rpartition("/")[0] for name in files}:
        path = PurePosixPath(folder)
        if clash := files.keys() & map(str, (path, *path.parents)):
            raise CellFileError(f"{clash.pop()!r} names both a file and a folder.", "Rename one of them.")


class _Execution:
    def __init__(self, cell: Cell, job: Job, host: JobHost, tasks: asyncio.TaskGroup) -> None:
        self._cell, self._job, self._host, self._tasks = cell, job, host, tasks
        self._files = _Files(cell, job.max_transfer_bytes)
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._stdout = bytearray()
        self._out_files: dict[str, bytes] = {}
        self._out_bytes = 0
        self._before_large_files = job.before_large_files
        self._quota = JobQuota(
            job.max_output_bytes, job.max_stderr_bytes, job.max_requests, job.max_transfer_bytes
        )

    async def follow(self) -> Finished:
        try:
            return await self._follow()
        except BaseException:
            self._out_files.clear()  # The traceback keeps this object.
            raise

    async def _follow(self) -> Finished:
        while (frame := await self._cell.receive(self._make_room)).kind != Kind.EXIT:
            await self._handle(frame)
        self._cell.job_has_exited = True
        for task in self._serving.values():
            task.cancel()
        ending = frame.fields(status=int, out_of_memory=bool)
        if not -255 <= ending["status"] <= 255:
            raise malformed("its exit status is out of range")
        if ending["out_of_memory"]:
            raise out_of_memory(self._cell.memory_bytes)
        _check_no_file_is_a_folder(self._out_files)
        return Finished(ending["status"], bytes(self._stdout), self._out_files)

    async def _make_room(self, arriving: int) -> None:
        if self._out_bytes + arriving > _LARGE_FILES_BYTES and (wait := self._before_large_files):
            self._before_large_files = None
            await wait()

    async def _handle(self, frame: Frame) -> None:
        match frame.kind:
            case Kind.STDOUT if frame.payload:
                self._quota.count_stdout(len(frame.payload))
                self._stdout += frame.payload
            case Kind.STDERR if frame.payload:
                self._quota.count_stderr(len(frame.payload))
                await self._host.stderr(frame.payload)
            case Kind.REQUEST:
                self._take_request(frame)
            case Kind.HANG_UP:
                self._quota.count_hang_up()
                if task := self._serving.pop(frame.number, None):
                    task.cancel()
            case Kind.FILE_DONE | Kind.FILE_ERROR:
                self._files.take_answer(frame)
            case Kind.OUT_FILE:
                self._take_out_file(*await frame.name_and_content())
                await self._make_room(0)
            case Kind.OUT_TOO_LARGE:
                raise too_many_files(self._job.max_transfer_bytes, MAX_OUT_FILES)
            case Kind.OUT_ERROR:
                message = f"$SKILLCELL_OUT cannot be read: {frame.text}."
                raise CellFileError(message, "Leave only plain, readable files there.")
            case _:
                raise malformed(f"it sent a {frame.kind.name} frame out of place")

    def _take_request(self, frame: Frame) -> None:
        self._quota.count_request(frame.number, len(self._serving))
        *head, body = frame.split(4)
        method, target, token = (field.decode(errors="replace") for field in head)
        serving = self._serve(frame.number, HttpRequest(method, target, token, body))
        self._serving[frame.number] = self._tasks.create_task(serving)

    async def _serve(self, number: int, request: HttpRequest) -> None:
        reply = await self._host.request(request, self._files)
        self._serving.pop(number, None)
        head = (str(reply.status).encode(), " ".join(reply.content_type.split()).encode())
        await self._cell.send_frame(Kind.REPLY, number, *head, reply.body)

    def _take_out_file(self, raw_name: bytes, content: bytes) -> None:
        name = safe_name(raw_name)
        if name in self._out_files:
            raise malformed("it sent a file twice")
        self._quota.count_file(len(content))
        self._out_bytes += len(content)
        self._out_files[name] = content


class _Files:
    def __init__(self, cell: Cell, max_bytes: int) -> None:
        self._cell, self._max_bytes = cell, max_bytes
        self._numbers = count(1)
        self._asked: dict[int, asyncio.Future[Frame]] = {}

    async def read(self, path: str) -> bytes:
        limit = str(self._max_bytes).encode()
        return (await self._ask(Kind.READ, path, limit, _encode_path(path))).payload

    async def write(self, path: str, data: bytes) -> str:
        if len(data) > self._max_bytes:
            message = f"Cannot write {path[:200]!r}: it is over the limit of {self._max_bytes:,} bytes."
            raise CellFileError(message, "Save a smaller file, such as a screenshot of one element.")
        answer = await self._ask(Kind.WRITE, path, _encode_path(path), data)
        return answer.payload[: 2 * MAX_PATH_BYTES].decode(errors="replace")

    def take_answer(self, frame: Frame) -> None:
        answer = self._asked.pop(frame.number, None)
        if answer is None:
            raise malformed("it answered a file request that was not asked of it")
        if not answer.cancelled():
            answer.set_result(frame)

    async def _ask(self, kind: Kind, path: str, *fields: bytes) -> Frame:
        number = next(self._numbers)
        answer = self._asked[number] = asyncio.Future[Frame]()
        await self._cell.send_frame(kind, number, *fields)
        frame = await answer
        if frame.kind == Kind.FILE_ERROR:
            message = f"Cannot {kind.name.lower()} {path!r} in the cell: {frame.text}."
            hint = "Give the skill a file with --input." if kind == Kind.READ else CELL_PATH_HINT
            raise CellFileError(message, hint)
        return frame


def _encode_path(path: str) -> bytes:
    raw = path.encode(errors="replace")
    if not 0 < len(raw) <= MAX_PATH_BYTES or b"\0" in raw or raw.decode() != path:
        rule = f"it must be 1 to {MAX_PATH_BYTES:,} bytes of UTF-8, with no NUL"
        raise CellFileError(f"{path[:200]!r} is not a usable path: {rule}.", CELL_PATH_HINT)
    return raw
