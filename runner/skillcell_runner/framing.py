"""Writing frames and reading their payloads, with no I/O. `stream_limits` cuts a cell's bytes into frames."""

import json
from dataclasses import dataclass
from typing import Any

from skillcell_runner.errors import CellMisbehaved
from skillcell_runner.guest.frames import (
    HEADER,
    Kind,
)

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


def encode(kind: Kind, number: int, *fields: bytes) -> bytes:
    parts = [part for field in fields for part in (b"\0", field)][1:]
    return b"".join((HEADER.pack(kind, number, sum(map(len, parts))), *parts))


def malformed(what: str) -> CellMisbehaved:
    return CellMisbehaved(f"The cell broke the protocol: {what}.", BROKEN_STREAM_HINT)
