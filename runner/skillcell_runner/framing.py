"""Writing frames and reading their payloads, with no I/O. `stream_limits` cuts a cell's bytes into frames."""

import asyncio
import io
import json
from dataclasses import dataclass
from typing import Any

from skillcell_runner.errors import CellMisbehaved
from skillcell_runner.guest.frames import (
    HEADER,
    Kind,
)

PIECE_BYTES = 512 * 1024  # A copy of this much holds up no other run.
BROKEN_STREAM_HINT = "The skill may have tampered with its cell. Read its code before you run it again."


@dataclass(frozen=True)
class Frame:
    kind: Kind
    number: int
    payload: bytes

    @property
    def text(self) -> str:
        return "".join(c if c.isprintable() else " " for c in self.payload.decode(errors="replace"))

    def fields(self, **types: type) -> dict[str, Any]:
        """The payload as a JSON object that has these fields."""
        try:
            value = json.loads(self.payload)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict) or any(type(value.get(key)) is not types[key] for key in types):
            raise malformed(f"its {self.kind.name} frame cannot be read")
        return value

    def split(self, count: int) -> list[bytes]:
        parts = self.payload.split(b"\0", count - 1)
        if len(parts) != count:
            raise malformed(f"its {self.kind.name} frame lacks a field")
        return parts

    async def name_and_content(self) -> tuple[bytes, bytes]:
        """`split(2)` for a payload that may be large. It lets other tasks run."""
        end = self.payload.find(b"\0", 0, PIECE_BYTES)
        if end < 0:
            raise malformed(f"its {self.kind.name} frame lacks a field")
        content = io.BytesIO()
        for start in range(end + 1, len(self.payload), PIECE_BYTES):
            if content.tell():
                await asyncio.sleep(0)
            content.write(memoryview(self.payload)[start : start + PIECE_BYTES])
        return self.payload[:end], content.getvalue()


def encode(kind: Kind, number: int, *fields: bytes) -> bytes:
    return b"".join(frame_parts(kind, number, *fields))


def frame_parts(kind: Kind, number: int, *fields: bytes) -> list[bytes]:
    parts = [part for field in fields for part in (b"\0", field)][1:]
    return [HEADER.pack(kind, number, sum(map(len, parts))), *parts]


def malformed(what: str) -> CellMisbehaved:
    return CellMisbehaved(f"The cell broke the protocol: {what}.", BROKEN_STREAM_HINT)
