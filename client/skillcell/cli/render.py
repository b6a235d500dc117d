"""API values as a person or a script reads them."""

from __future__ import annotations

import time
from typing import Any

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp


def plain(message: Message) -> dict[str, Any]:
    """A message for `--json`: every field under its proto name, and enums as words such as "bundled"."""
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            fields[field.name] = {key: _value(None, item) for key, item in sorted(value.items())}
        elif field.is_repeated:
            fields[field.name] = [_value(field.enum_type, item) for item in value]
        elif field.has_presence and not message.HasField(field.name):
            fields[field.name] = None
        else:
            fields[field.name] = _value(field.enum_type, value)
    return fields


def _value(enum: Any, value: Any) -> Any:
    if enum:
        return word(enum, value) or None
    if isinstance(value, Timestamp):
        return value.ToJsonString()
    if isinstance(value, bytes):
        import base64

        return base64.b64encode(value).decode()
    if isinstance(value, float):
        return round(value, 3)
    return plain(value) if isinstance(value, Message) else value


def word(enum: Any, number: int) -> str:
    """OUTCOME_TIMED_OUT as "timed_out", given the enum or its descriptor; unspecified as ""."""
    values = getattr(enum, "DESCRIPTOR", enum).values_by_number
    if number not in values:
        return str(number)
    prefix = values[0].name.removesuffix("UNSPECIFIED")
    return str(values[number].name.removeprefix(prefix).lower()) if number else ""


def local_time(moment: Timestamp) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment.seconds)) if moment.seconds else ""


def span(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
