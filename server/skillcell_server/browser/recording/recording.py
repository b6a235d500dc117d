"""Recorded requests, and which of them answers a request in a replay."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email import policy
from email.parser import BytesParser
from urllib.parse import parse_qsl, unquote

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.sites import shown_url, web_target

REDACTED = "[redacted]"  # In a recorded request, a value that holds this matches any value.
REDIRECTS = (301, 302, 303, 307, 308)
FORM = "application/x-www-form-urlencoded"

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
    return tuple(sorted(fields, key=lambda field: field[0]))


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


def _fits(recorded: Fields, actual: Fields) -> bool:
    return len(recorded) == len(actual) and all(
        name == other and (value == given or REDACTED in value)
        for (name, value), (other, given) in zip(recorded, actual, strict=True)
    )


class Recording:
    """A parsed HAR file. It never changes, so runs may share it."""

    def __init__(self, name: str, exchanges: Iterable[Exchange]) -> None:
        self.name = name
        self.exchanges = tuple(exchanges)
        self._by_place: dict[_Place, list[tuple[int, Fields, Fields | None]]] = defaultdict(list)
        for index, exchange in enumerate(self.exchanges):
            place, query = _place_and_query(exchange.method, exchange.url)
            body = None if exchange.sent is None else _body_fields(exchange.sent_type, exchange.sent)
            self._by_place[place].append((index, query, body))

    def matches(self, method: str, url: str, sent_type: str, sent: bytes) -> tuple[int, ...]:
        """The places in `exchanges` of all that answer this request. Raises when there is none."""
        place, query = _place_and_query(method, url)
        same_path = self._by_place.get(place, [])
        same_url = [(index, body) for index, recorded, body in same_path if _fits(recorded, query)]
        fields = _body_fields(sent_type, sent)
        if found := tuple(index for index, body in same_url if body is None or _fits(body, fields)):
            return found
        nearly = " with that body" if same_url else " with that query" if same_path else ""
        raise SkillcellError(
            Reason.NOT_IN_RECORDING,
            f"{self.name} has no {method} {shown_url(url)}{nearly}",
            "use the arguments that it was recorded with, or record again with --record",
        )


class Playback:
    """One run's way through a recording: repeats come in recorded order, and the last one stays."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._asked: Counter[tuple[int, ...]] = Counter()

    def answer(self, method: str, url: str, sent_type: str = "", sent: bytes = b"") -> Exchange:
        found = self._recording.matches(method, url, sent_type, sent)
        turn = min(self._asked[found], len(found) - 1)
        self._asked[found] += 1
        return self._recording.exchanges[found[turn]]
