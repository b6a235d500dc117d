"""Which values of a request are made up anew on each visit, and so say nothing about the data it asks for.

When in doubt a value counts, since a replay that fails is better than one that gives another record.
"""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

# Names that only ever carry a nonce, whoever made it.
_NONCE_NAME = re.compile(
    r"\w*([cx]srf\w*|nonce|authenticitytoken|verificationtoken)|(no|anti|prevent)cache|cache(bust|break)\w*"
)
# Names that often carry one.
_LIKELY_NAME = re.compile(
    r"|r|t|v|z|zx|cb|dc|ts|rsc|rnd|rand\w*|bust\w*|cache|time|timestamp|now|rid|jsonp|callback|idempotencykey"
    r"|(req|request|trace|span|correlation|client|clientmutation|tab|window|instance|connection)id"
)
# A time under one of these names chooses the data.
_DATA_NAME = re.compile(
    r"\w*(id|before|after|since|until|cursor|offset|page)\w*|(from|to|start|end|min|max|last|old|new)\w*"
    r"|q|query|search|key|date"
)
_UUID4 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}", re.IGNORECASE)
_RANDOM = re.compile(r"0\.\d{10,20}|(?=.*[A-Za-z])[\w.-]{5,64}", re.ASCII)
_WORDS = re.compile(r"[A-Za-z]{1,7}|[A-Za-z_-]+[_.-]?\d{1,4}")  # "large", "page-2"
_RANDOM_NAME = re.compile(r"r|z|cb|rnd|rand\w*|bust\w*")
_EPOCH = re.compile(r"([12]\d{9})(?:\.?(\d{3})\d{0,4})?", re.ASCII)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)

_NEAR_SECONDS = 60
_LONGEST_REPLAY_SECONDS = 3600


def _plain(name: str) -> str:
    """`/meta/Request-ID` and `requestId` are one name."""
    return re.sub(r"[^a-z0-9]", "", name[-100:].rpartition("/")[2].lower())


def is_nonce_name(name: str) -> bool:
    return name == "_token" or bool(_NONCE_NAME.fullmatch(_plain(name)))


def is_random_id(value: str) -> bool:
    return bool(_UUID4.fullmatch(value))


def moment_in(value: str) -> float | None:
    """The time that a value spells, in seconds since 1970."""
    if epoch := _EPOCH.fullmatch(value):
        return float(f"{epoch[1]}.{epoch[2] or 0}")
    try:
        return datetime.fromisoformat(value).timestamp() if _ISO_TIME.fullmatch(value) else None
    except (ValueError, OverflowError):
        return None


def _looks_random(value: str) -> bool:
    return bool(_RANDOM.fullmatch(value)) and not _WORDS.fullmatch(value)


@dataclass(frozen=True)
class Nonces:
    span: tuple[float, float] | None  # When the recording began and ended.
    is_new: Callable[[str], bool]  # Whether a value came from neither the site nor the caller.

    def stands_for(self, name: str, recorded: str, actual: str, recorded_at: float | None) -> bool:
        """Whether the page made up both values for the same purpose."""
        plain, recorded, actual = _plain(name), recorded.strip('"'), actual.strip('"')
        likely = bool(_LIKELY_NAME.fullmatch(plain))
        then, now = moment_in(recorded), moment_in(actual)
        if then is not None and now is not None:
            if recorded_at is None or self.span is None:
                alike = likely
            else:
                was_now = abs(recorded_at - then) <= _NEAR_SECONDS
                alike = self._is_now(now) and (likely or (was_now and not _DATA_NAME.fullmatch(plain)))
        elif recorded.isdecimal() and actual.isdecimal():
            alike = bool(_RANDOM_NAME.fullmatch(plain)) and min(len(recorded), len(actual)) >= 5
        else:
            both = (recorded, actual)
            alike = all(map(is_random_id, both)) or (likely and all(map(_looks_random, both)))
        return alike and self.is_new(actual)

    def _is_now(self, moment: float) -> bool:
        """By a page's clock, or by the real one, which workers keep."""
        first, last = self.span or (0, 0)
        on_page = first - _NEAR_SECONDS <= moment <= last + _LONGEST_REPLAY_SECONDS
        return on_page or abs(moment - time.time()) <= _LONGEST_REPLAY_SECONDS
