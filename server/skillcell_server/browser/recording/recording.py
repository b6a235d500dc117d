"""Recorded requests, and which of them answers a request in a replay."""

import json
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from email import policy
from email.parser import BytesParser
from functools import lru_cache
from typing import Self
from urllib.parse import parse_qsl, unquote

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.recording.nonces import Nonces, is_nonce_name, is_random_id, moment_in
from skillcell_server.policy.sites import shown_url, web_target

REDACTED = "[redacted]"  # In a recorded request, a value that holds this matches any value.
REDIRECTS = (301, 302, 303, 307, 308)
FORM = "application/x-www-form-urlencoded"
EVENT_STREAM = "text/event-stream"

_MOST_NONCES = 6  # In one request. Each is searched for in every body.
_MOST_GIVEN = 2**20
_LONE_VALUE = re.compile(r"(?=.*\d)[\w.-]{5,64}", re.ASCII)

Fields = tuple[tuple[str, str], ...]
_Place = tuple[str, str, tuple[str, int] | None, str]
_URL = re.compile(r"([^:/?#]*):?(?://[^/?#]*)?([^?#]*)\??([^#]*)")


@dataclass(frozen=True)
class Exchange:
    method: str
    url: str
    status: int
    status_text: str
    headers: Fields
    body: bytes
    sent_type: str = ""
    sent: bytes | None = None  # None: the file does not say, so any body matches.
    at: float | None = field(default=None, compare=False)  # When it was asked for, in seconds since 1970.
    stays_open: bool = False  # A stream of events that the site had not ended.
    flaw: str = ""  # What a replay that uses it warns of.

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")


def _place_and_query(method: str, url: str) -> tuple[_Place, Fields]:
    parts = _URL.match(url)
    assert parts  # Every part is optional.
    place = (method.upper(), parts[1].lower(), web_target(url), unquote(parts[2]) or "/")
    # `_=TIMESTAMP` is how jQuery and its heirs defeat caches.
    query = [(name, value) for name, value in _form(parts[3]) if not (name == "_" and value.isdecimal())]
    return place, _by_name(query)


def _form(text: str) -> list[tuple[str, str]]:
    return parse_qsl(text, keep_blank_values=True, errors="backslashreplace")


def _by_name(fields: Iterable[tuple[str, str]]) -> Fields:
    return tuple(sorted(fields, key=lambda pair: pair[0]))


def _body_fields(content_type: str, body: bytes) -> Fields:
    """A body's meaning, apart from its key order, spacing or multipart boundary."""
    kind, text = content_type.partition(";")[0].strip().lower(), body.decode(errors="backslashreplace")
    if kind == "multipart/form-data":
        return _by_name(_multipart(content_type, body))
    try:
        return _by_name(_json_leaves("", json.loads(text)))
    except (ValueError, RecursionError):
        return _by_name(_form(text)) if kind == FORM or not text else (("", text),)


def _json_leaves(path: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and value:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _json_leaves(f"{path}/{key}", child)
    else:
        yield path, json.dumps(value)


def _multipart(content_type: str, body: bytes) -> Iterator[tuple[str, str]]:
    head = f"Content-Type: {content_type}\r\n\r\n".encode(errors="replace")
    for part in BytesParser(policy=policy.HTTP).parsebytes(head + body).iter_parts():
        content = part.get_payload(decode=True)
        # Browsers leave the content of uploaded files out of what they record.
        if part.get_filename() is None and isinstance(content, bytes):
            yield str(part.get_param("name", "", "content-disposition")), content.decode(errors="replace")


def _differences(recorded: Fields, actual: Fields) -> list[tuple[str, str, str]] | None:
    """The name and both values of each field that differs. None if they have other fields."""
    if [name for name, _ in recorded] != [name for name, _ in actual]:
        return None
    pairs = zip(recorded, actual, strict=True)
    return [(name, old, new) for (name, old), (_, new) in pairs if old != new and REDACTED not in old]


def _without_nonces(fields: Fields) -> Fields:
    """A page leaves out a token that it takes from a cookie, since a replay has none."""
    # A lone word, as in `?1798219183274`, is a value with no name.
    named = (
        (name, value) if value or not _LONE_VALUE.fullmatch(name) else ("", name) for name, value in fields
    )
    return _by_name((name, value) for name, value in named if not is_nonce_name(name))


@dataclass(frozen=True)
class _RequestParts:
    place: _Place  # With random ids taken out of its path, and put in `ids`.
    ids: Fields
    query: Fields
    body: Fields | None

    @classmethod
    def of(cls, method: str, url: str, sent_type: str, sent: bytes | None) -> Self:
        (method, scheme, target, path), query = _place_and_query(method, url)
        segments = path.split("/")
        ids = tuple(("path", segment) for segment in segments if is_random_id(segment))
        path = "/".join("\0" if is_random_id(segment) else segment for segment in segments)
        body = None if sent is None else _body_fields(sent_type, sent)
        return cls((method, scheme, target, path), ids, query, body)

    def loosened(self) -> Self:
        return replace(self, query=_without_nonces(self.query), body=self.body and _without_nonces(self.body))

    def beside(self, actual: Self) -> Iterator[tuple[str, Fields, Fields]]:
        yield "path", self.ids, actual.ids
        yield "query", self.query, actual.query
        if self.body is not None:
            yield "body", self.body, actual.body or ()


class Recording:
    """A parsed HAR file. It never changes, so runs may share it."""

    def __init__(self, name: str, exchanges: Iterable[Exchange], *, follows_writes: bool = False) -> None:
        self.name = name
        self.exchanges = tuple(exchanges)
        self.follows_writes = follows_writes  # See `Playback`. Older files keep their plain order.
        self.size = sum(len(exchange.body) for exchange in self.exchanges)
        times = [exchange.at for exchange in self.exchanges if exchange.at is not None]
        self.span = (min(times), max(times)) if times else None
        self._by_place: dict[_Place, list[tuple[int, _RequestParts, _RequestParts]]] = defaultdict(list)
        for index, exchange in enumerate(self.exchanges):
            parts = _RequestParts.of(exchange.method, exchange.url, exchange.sent_type, exchange.sent)
            self._by_place[parts.place].append((index, parts, parts.loosened()))

    def mentions(self, value: str) -> bool:
        """Whether the site has given this value to a page."""
        spelt = value.encode(errors="replace")
        return any(spelt in each.body or value in each.header("location") for each in self.exchanges)

    def matches(
        self, method: str, url: str, sent_type: str, sent: bytes, nonces: Nonces | None = None
    ) -> tuple[int, ...]:
        """The places in `exchanges` of all that answer this request. Raises when there is none."""
        actual = _RequestParts.of(method, url, sent_type, sent)
        candidates = self._by_place.get(actual.place, [])
        found = tuple(
            index
            for index, parts, _ in candidates
            if all(_differences(old, new) == [] for _, old, new in parts.beside(actual))
        )
        loose = actual.loosened()
        # The page's clock can give a recorded time again by chance, which must not upset the order.
        if found and not any(moment_in(value) for _, value in loose.query):
            return found
        misfits = {index: self._misfit(index, parts, loose, nonces) for index, _, parts in candidates}
        if found := tuple(sorted({*found, *(index for index, misfit in misfits.items() if not misfit)})):
            return found
        nearest = (one for part in ("body", "query") for one in misfits.values() if one.startswith(part))
        nearly = next((f" with that {one}" for one in nearest), "")
        raise SkillcellError(
            Reason.NOT_IN_RECORDING,
            f"{self.name} has no {method} {shown_url(url)}{nearly}",
            "use the arguments that it was recorded with, or record again with --record",
        )

    def _misfit(
        self, index: int, recorded: _RequestParts, actual: _RequestParts, nonces: Nonces | None
    ) -> str:
        """The first part of the request that differs by more than nonces, and the field if it is known."""
        at, room = self.exchanges[index].at, _MOST_NONCES
        for part, old, new in recorded.beside(actual):
            differing = _differences(old, new)
            if differing is None or (room := room - len(differing)) < 0:
                return part
            for name, was, now in differing:
                # A body that has no fields is one nameless value, and never a nonce.
                if not (nonces and (name or part != "body") and nonces.stands_for(name, was, now, at)):
                    return f"{part}, whose field {json.dumps(name[:60])} differs" if name else part
        return ""


class Playback:
    """One run's way through a recording: repeats come in recorded order, and the last one stays.

    A page that polls asks more often in a slow browse than in its replay. So once a write has been
    replayed, the answers that were recorded before it are passed over, if there is a later one.
    """

    def __init__(self, recording: Recording, warn: Callable[[str], None] = lambda _: None) -> None:
        self._recording = recording
        self._warn = warn
        self._turns: Counter[tuple[int, ...]] = Counter()
        self._last_write = -1
        self._given = ""
        self._nonces = Nonces(recording.span, self._is_new)
        self._mentions = lru_cache(maxsize=64)(recording.mentions)

    def note_given(self, words: Iterable[str]) -> None:
        """What the caller says is data, however random it looks."""
        if len(self._given) <= _MOST_GIVEN:
            self._given += _folded(" ".join(words))

    def answer(self, method: str, url: str, sent_type: str = "", sent: bytes = b"") -> Exchange:
        found = self._recording.matches(method, url, sent_type, sent, self._nonces)
        turn, is_read = self._turns[found], method in ("GET", "HEAD")
        if is_read and self._recording.follows_writes and found[-1] > self._last_write:
            turn = max(turn, bisect_right(found, self._last_write))
        self._turns[found] = turn + 1
        index = found[min(turn, len(found) - 1)]
        if not is_read:
            self._last_write = max(self._last_write, index)
        exchange = self._recording.exchanges[index]
        if exchange.flaw:
            self._warn(f"in {self._recording.name}, {method} {shown_url(url)} {exchange.flaw}")
        return exchange

    def _is_new(self, value: str) -> bool:
        given = len(self._given) > _MOST_GIVEN or _folded(value) in self._given
        return not given and not self._mentions(value)


def _folded(text: str) -> str:
    """A page may change the case or the punctuation of what it is given."""
    return re.sub(r"[\W_]+", "", unquote(text).lower())
