"""The limits on what leaves a cell. All of it is hostile, even what claims to come from the guest."""

import re

from skillcell_runner.errors import CellFileError
from skillcell_runner.framing import Frame, malformed
from skillcell_runner.guest.frames import (
    CHUNK_BYTES,
    HEADER,
    MAX_PATH_BYTES,
    MAX_REQUEST_BODY_BYTES,
    MAX_REQUEST_HEAD_BYTES,
    Kind,
)

NOTE_BYTES = 16 * 1024
# Controls, both kinds of separator, a drive's colon, and marks that reorder or break a line of text.
UNSAFE_IN_NAMES = re.compile(r"[\x00-\x1f\x7f-\x9f\\\u2028-\u202e\u2066-\u2069]|^[A-Za-z]:")
MAX_NAME_BYTES = 255


class FrameDecoder:
    """Cuts bytes into frames. A frame over its kind's limit is refused on its header alone."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._limits = {
            Kind.READY: NOTE_BYTES,
            Kind.FAILED: NOTE_BYTES,
            Kind.STDOUT: CHUNK_BYTES,
            Kind.STDERR: CHUNK_BYTES,
            Kind.REQUEST: MAX_REQUEST_HEAD_BYTES + MAX_REQUEST_BODY_BYTES,
            Kind.HANG_UP: 0,
            Kind.FILE_ERROR: NOTE_BYTES,
            Kind.OUT_ERROR: NOTE_BYTES,
            Kind.OUT_TOO_LARGE: 0,
            Kind.EXIT: NOTE_BYTES,
        }

    def allow_files(self, max_bytes: int) -> None:
        self._limits[Kind.FILE_DONE] = self._limits[Kind.OUT_FILE] = max_bytes + 2 * MAX_PATH_BYTES

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def pop(self) -> Frame | None:
        if len(self._buffer) < HEADER.size:
            return None
        kind, number, length = HEADER.unpack_from(self._buffer)
        if kind not in self._limits:
            raise malformed(f"it sent a frame of unknown kind {kind}")
        if length > self._limits[kind]:
            raise malformed(f"it announced a {Kind(kind).name} frame of {length:,} bytes")
        end = HEADER.size + length
        if len(self._buffer) < end:
            return None
        payload = bytes(memoryview(self._buffer)[HEADER.size : end])
        del self._buffer[:end]
        return Frame(Kind(kind), number, payload)


def safe_name(raw: bytes) -> str:
    """A relative path that stays inside whatever folder it is joined to."""
    name = raw.decode(errors="replace")
    if (
        name.encode() != raw
        or len(raw) > MAX_PATH_BYTES
        or UNSAFE_IN_NAMES.search(name)
        or any(part in (b"", b".", b"..") or len(part) > MAX_NAME_BYTES for part in raw.split(b"/"))
    ):
        raise CellFileError(
            f"The file name {name[:200]!r} is not safe to use.",
            "Use a short relative name in UTF-8, with no '..', backslash or control character.",
        )
    return name
