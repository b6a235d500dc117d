"""The limits on what leaves a cell. All of it is hostile, even what claims to come from the guest."""

import io
import re

from skillcell_runner import errors
from skillcell_runner.framing import Frame, malformed
from skillcell_runner.guest import frames
from skillcell_runner.guest.frames import HEADER, MAX_OPEN_REQUESTS, MAX_OUT_FILES, MAX_PATH_BYTES, Kind

TEXT_KINDS = (Kind.READY, Kind.FAILED, Kind.FILE_ERROR, Kind.OUT_ERROR, Kind.EXIT, Kind.CLEANED)
TEXT_BYTES = 16 * 1024
# Controls, both kinds of separator, a drive's colon, and marks that reorder or break a line of text.
UNSAFE_IN_NAMES = re.compile(r"[\x00-\x1f\x7f-\x9f\\\u2028-\u202e\u2066-\u2069]|^[A-Za-z]:")
MAX_NAME_BYTES = 255


class FrameDecoder:
    """Cuts bytes into frames. A frame over its kind's limit is refused on its header alone."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._header: tuple[int, int, int] | None = None  # Of the frame that is arriving.
        self._payload = io.BytesIO()  # It gives up its bytes without a copy.
        self._limits = {
            **dict.fromkeys(TEXT_KINDS, TEXT_BYTES),
            **dict.fromkeys((Kind.STDOUT, Kind.STDERR), frames.CHUNK_BYTES),
            **dict.fromkeys((Kind.HANG_UP, Kind.OUT_TOO_LARGE), 0),
            Kind.REQUEST: frames.MAX_REQUEST_HEAD_BYTES + frames.MAX_REQUEST_BODY_BYTES,
        }

    def allow_files(self, max_bytes: int) -> None:
        self._limits[Kind.FILE_DONE] = self._limits[Kind.OUT_FILE] = max_bytes + 2 * MAX_PATH_BYTES

    def feed(self, data: bytes) -> None:
        self._buffer += data

    @property
    def arriving_out_bytes(self) -> int:
        """The size of the OUT_FILE frame that has begun to arrive, or 0."""
        return self._header[2] if self._header and self._header[0] == Kind.OUT_FILE else 0

    def pop(self) -> Frame | None:
        if self._header is None:
            if len(self._buffer) < HEADER.size:
                return None
            self._header = self._take_header()
        kind, number, length = self._header
        taken = self._payload.write(memoryview(self._buffer)[: length - self._payload.tell()])
        del self._buffer[:taken]
        if self._payload.tell() < length:
            return None
        payload, self._payload, self._header = self._payload.getvalue(), io.BytesIO(), None
        return Frame(Kind(kind), number, payload)

    def _take_header(self) -> tuple[int, int, int]:
        kind, number, length = HEADER.unpack_from(self._buffer)
        if kind not in self._limits:
            raise malformed(f"it sent a frame of unknown kind {kind}")
        if length > self._limits[kind]:
            raise malformed(f"it announced a {Kind(kind).name} frame of {length:,} bytes")
        del self._buffer[: HEADER.size]
        return kind, number, length


class JobQuota:
    """Counts what one job's cell sends. Each method raises once a total is over its limit."""

    def __init__(self, stdout: int, stderr: int, requests: int, file_bytes: int) -> None:
        self._max_stdout, self._max_stderr = stdout, stderr
        self._max_requests, self._max_file_bytes = requests, file_bytes
        self._stdout = self._stderr = self._requests = self._hang_ups = self._files = self._file_bytes = 0

    def count_stdout(self, size: int) -> None:
        self._stdout += size
        if self._stdout > self._max_stdout:
            raise errors.too_much_stdout(self._max_stdout)

    def count_stderr(self, size: int) -> None:
        self._stderr += size
        if self._stderr > self._max_stderr:
            raise errors.too_much_stderr(self._max_stderr)

    def count_request(self, number: int, still_open: int) -> None:
        self._requests += 1
        if self._requests > self._max_requests:
            raise errors.too_many_requests(self._max_requests)
        if number != self._requests or still_open >= MAX_OPEN_REQUESTS:
            raise malformed("it sent a request out of turn")

    def count_hang_up(self) -> None:
        self._hang_ups += 1
        if self._hang_ups > self._requests:
            raise malformed("it sent a HANG_UP frame out of place")

    def count_file(self, size: int) -> None:
        self._files, self._file_bytes = self._files + 1, self._file_bytes + size
        if self._files > MAX_OUT_FILES or self._file_bytes > self._max_file_bytes:
            raise errors.too_many_files(self._max_file_bytes, MAX_OUT_FILES)


def safe_name(raw: bytes) -> str:
    """A relative path that stays inside whatever folder it is joined to."""
    name = raw.decode(errors="replace")
    if (
        name.encode() != raw
        or len(raw) > MAX_PATH_BYTES
        or UNSAFE_IN_NAMES.search(name)
        or any(part in (b"", b".", b"..") or len(part) > MAX_NAME_BYTES for part in raw.split(b"/"))
    ):
        raise errors.unsafe_name(name)
    return name
