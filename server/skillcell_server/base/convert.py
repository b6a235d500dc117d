"""Small conversions that several handlers need."""

import re
from collections.abc import Iterable

from google.protobuf.timestamp_pb2 import Timestamp

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host


def timestamp(seconds: float) -> Timestamp:
    return Timestamp(seconds=int(seconds), nanos=int(seconds % 1 * 1e9))


def checked_hosts(hosts: Iterable[str]) -> tuple[str, ...]:
    try:
        return tuple(map(normalize_host, hosts))
    except ValueError as error:
        raise SkillcellError(
            Reason.BAD_USAGE, f"Bad host: {error}", "Give a host such as example.com"
        ) from None


def checked_slot(slot: str) -> str:
    if slot and not re.fullmatch(r"\w[\w.@+ -]{0,99}", slot):
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"{slot[:100]!r} is not a slot name",
            "Use up to 100 letters, digits and . _ - @ +",
        )
    return slot or "default"
