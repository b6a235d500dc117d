"""The fields of a request, read strictly: servers differ in how they read whatever is irregular."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from urllib.parse import parse_qsl

MAX_BODY_BYTES = 16 * 1024 * 1024  # of a form or JSON; files do not count
MAX_FIELDS = 10_000

Place = Literal["query", "form", "file", "json", "nested"]

_FORM = "application/x-www-form-urlencoded"
_FILE_TYPE = re.compile(r"(image|audio|video|font)/[\w.+-]+|application/(octet-stream|pdf|zip|gzip)")
_CONTENT_TYPE = re.compile(r'([\w.+-]+/[\w.+-]+)((?: *; *[\w-]+=(?:[\w.+-]+|"[\w.+/:= -]+"))*) *;?', re.ASCII)
_CHARSETS = ("utf-8", "utf8", "us-ascii", "iso-8859-1", "windows-1252")
_PART_HEAD = re.compile(
    rb'\r\nContent-Disposition: form-data; name="([^"\\\r\n;]*)"(?:; filename="([^"\\\r\n]*)")?'
    rb"(?:\r\nContent-Type: ([^\r\n]*))?\r\n\r\n",
    re.IGNORECASE,
)
_LOOSE_PAIR = re.compile(r"(?:^|(?<=[&;]))[^&;=]{1,200}=[^&;]{0,200}")


class Ambiguous(ValueError):
    """Says why a server might read the request otherwise than we do."""


class JsonObject(list[tuple[str, object]]):
    """Keeps every member, since parsers differ on which of two equal keys counts."""


@dataclass(frozen=True)
class WriteField:
    name: str
    value: str  # for a file its name, and for a nested value its JSON
    place: Place


@dataclass(frozen=True)
class WriteBody:
    fields: tuple[WriteField, ...] = ()
    # What a server that ignores the content type could find. It can spoil a match, and never make one.
    alternatives: tuple[WriteField, ...] = ()
    media_type: str = ""
    json: object = None
    understood: bool = True


def same_name(one: str, other: str) -> bool:
    """Whether some server takes these for one field, as PHP does `a.b` and `a_b`, or Rails `a` and `a[]`."""
    (flat, parts), (other_flat, other_parts) = _readings(one.lstrip()[:500]), _readings(other.lstrip()[:500])
    shared = min(len(parts), len(other_parts))
    return flat == other_flat or (shared > 0 and parts[:shared] == other_parts[:shared])


@lru_cache(maxsize=1024)
def _readings(name: str) -> tuple[str, tuple[str, ...]]:
    name = name.partition("\0")[0].strip().upper().casefold()
    flat = re.sub(r"[ .\[-]", "_", re.sub(r"\[[^\]]*\].*", "", name) if name.endswith("[]") else name)
    head, *inner = re.split(r"\[(?=.*\])", name)
    parts = (re.sub(r"[ .\[-]", "_", head), *inner) if inner else name.split(".")
    return flat, tuple(filter(None, (part.strip("]") for part in parts)))


def read_query(query: str) -> WriteBody:
    return WriteBody(_pairs(query, "query"), _loose_pairs(query) if ";" in query else ())


def read_body(content_type: str, body: bytes) -> WriteBody:
    """Raises Ambiguous."""
    if not body:
        return WriteBody()
    media_type, parameters = _content_type(content_type)
    if media_type == "multipart/form-data":
        return WriteBody(_parts(body, parameters.get("boundary", "")), media_type=media_type)
    is_file = bool(_FILE_TYPE.fullmatch(media_type))
    if len(body) > MAX_BODY_BYTES:
        if is_file:
            return WriteBody(media_type=media_type, understood=False)
        raise Ambiguous("its body is too large to read")
    text, document = body.decode(errors="replace"), _json(body)
    items = document if type(document) is list else [document]
    members = _bounded([field for item in items for field in _members(item)])
    if media_type == _FORM:
        return WriteBody(_pairs(text, "form"), members + (_loose_pairs(text) if ";" in text else ()), _FORM)
    is_json = media_type.endswith(("/json", "+json"))
    if is_json and (document is None or json.detect_encoding(body) != "utf-8"):
        raise Ambiguous("its body is not the JSON that its content type says")
    if media_type.startswith("multipart/") or "json" in media_type.removesuffix("json"):
        raise Ambiguous("its body is of a type that may hide fields")
    loose = _loose_pairs(text)
    if document is None or not (is_json or media_type in ("", "text/plain")):
        return WriteBody((), members + loose, media_type, understood=is_file)
    if isinstance(document, JsonObject):
        return WriteBody(members, loose, media_type, document)
    return WriteBody((), members + loose, media_type, document)


def _content_type(header: str) -> tuple[str, dict[str, str]]:
    if not header.strip():
        return "", {}
    if len(header) > 500 or not (parsed := _CONTENT_TYPE.fullmatch(header.strip())):
        raise Ambiguous("its content type is irregular")
    pairs = re.findall(r'; *([\w-]+)="?([^";]+)', parsed[2])
    parameters = {name.lower(): value.strip() for name, value in pairs}
    if len(parameters) < len(pairs) or header.lower().count("boundary=") > 1:
        raise Ambiguous("its content type is irregular")
    _require_plain_charset(parameters.get("charset", "utf-8"))
    return parsed[1].lower(), parameters


def _require_plain_charset(charset: str) -> None:
    if charset.lower() not in _CHARSETS:
        raise Ambiguous("its body is in an unusual charset")


def _bounded(fields: list[WriteField]) -> tuple[WriteField, ...]:
    if len(fields) > MAX_FIELDS:
        raise Ambiguous("it has too many fields to read")
    return tuple(fields)


def _pairs(text: str, place: Place) -> tuple[WriteField, ...]:
    try:
        pairs = parse_qsl(text, keep_blank_values=True, max_num_fields=MAX_FIELDS)
    except ValueError:
        raise Ambiguous("it has too many fields to read") from None
    return tuple(WriteField(name, value, place) for name, value in pairs)


def _loose_pairs(text: str) -> tuple[WriteField, ...]:
    """As a form in which `;` separates too. In other data most pairs are noise, so only names are kept."""
    if text.count("=") > 20 * MAX_FIELDS:
        raise Ambiguous("it has too many fields to read")
    pairs = (pair for found in _LOOSE_PAIR.findall(text) for pair in parse_qsl(found, keep_blank_values=True))
    return _bounded([WriteField(*pair, "form") for pair in set(pairs) if "\ufffd" not in pair[0]])


def _json(body: bytes) -> object:
    try:
        return json.loads(body, object_pairs_hook=JsonObject)
    except ValueError:
        return None
    except RecursionError:
        raise Ambiguous("its JSON is nested too deeply") from None


def _members(document: object) -> list[WriteField]:
    if not isinstance(document, JsonObject):
        return []
    try:
        return [
            WriteField(name, _text(value), "nested" if isinstance(value, list) else "json")
            for name, value in document[: MAX_FIELDS + 1]
        ]
    except RecursionError:
        raise Ambiguous("its JSON is nested too deeply") from None


def _text(value: object, *, inner: bool = False) -> str:
    if isinstance(value, JsonObject):
        return "{" + ", ".join(f"{_text(k, inner=True)}: {_text(v, inner=True)}" for k, v in value) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_text(item, inner=True) for item in value) + "]"
    text = value if isinstance(value, str) and not inner else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def _parts(body: bytes, boundary: str) -> tuple[WriteField, ...]:
    """Takes only what a browser writes. A lenient parser would hide the differences that matter here."""
    mark = b"--" + boundary.encode()
    irregular = Ambiguous("its multipart body is irregular")
    if not boundary or body.count(mark) > MAX_FIELDS:
        raise irregular
    first, *parts = body.split(mark)
    if first or not parts or parts.pop() not in (b"--", b"--\r\n"):
        raise irregular
    fields = []
    for part in parts:
        if not (head := _PART_HEAD.match(part)) or not part.endswith(b"\r\n", head.end()):
            raise irregular
        name = head[1].decode(errors="replace")
        if head[2] is not None:
            fields.append(WriteField(name, head[2].decode(errors="replace"), "file"))
            continue
        if head[3] or len(part) > MAX_BODY_BYTES:
            raise irregular
        fields.append(WriteField(name, part[head.end() : -2].decode(errors="replace"), "form"))
        if name == "_charset_":
            _require_plain_charset(fields[-1].value)
    return tuple(fields)
