"""Reading HAR files, as browsers and proxies export them and as editors save them again."""

import base64
import re
import zlib
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import unquote_plus, urlencode

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from skillcell.errors import Reason, SkillcellError
from skillcell_server.base.saved_files import load_json
from skillcell_server.browser.recording.recording import (
    EVENT_STREAM,
    FORM,
    REDIRECTS,
    Exchange,
    Fields,
    Recording,
)
from skillcell_server.policy.sites import web_target

PACKED = "gzip+base64"  # An `encoding` of our own.
MAX_UNPACKED_BYTES = 64 * 2**20

_FIREFOX_LIMIT = 2**20
_HINT = "record it again with --record, or export it from the browser's Network panel with content"
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w-]+)["']?""", re.IGNORECASE)
_META_CHARSET = re.compile(r"<meta[^>]+" + _CHARSET.pattern, re.IGNORECASE)
_TEXTUAL = re.compile(r"^\s*text/|json|xml|script", re.IGNORECASE)
_READ_AS_WINDOWS_1252 = ("iso-8859-1", "latin1", "us-ascii", "ascii")


def _number_as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float) else value


_Text = Annotated[str, BeforeValidator(_number_as_text)]


class _Part(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None}
        return given


class _Pair(_Part):
    name: _Text
    value: _Text = ""


class _Body(_Part):
    mime_type: str = Field("", alias="mimeType")
    text: _Text | None = None
    encoding: str = ""
    size: float = 0
    params: list[_Pair] = []


class _Request(_Part):
    method: str = Field("GET", pattern=r"^\s*[A-Za-z-]+\s*$")
    url: str
    post_data: _Body | None = Field(None, alias="postData")


class _Response(_Part):
    status: int = Field(le=999)
    status_text: str = Field("", alias="statusText")
    headers: list[_Pair] = []
    redirect_url: str = Field("", alias="redirectURL")
    content: _Body = _Body.model_validate({})
    stays_open: bool = Field(False, alias="_staysOpen")


class _Entry(_Part):
    started: _Text = Field("", alias="startedDateTime")
    request: _Request
    response: _Response | None = None


def parse_har(data: bytes, name: str) -> Recording:
    document = load_json(data, name, _HINT)
    log = document.get("log") if isinstance(document, dict) else None
    listed = log.get("entries") if isinstance(log, dict) else None
    if not isinstance(listed, list):
        raise SkillcellError(Reason.BAD_FILE, f"{name} is no HAR file: it has no list at log.entries", _HINT)
    entries = [_read_entry(given, f"{name}, entry {number}") for number, given in enumerate(listed, 1)]
    exchanges: list[Exchange] = []
    cached: dict[tuple[str, str], Exchange] = {}
    bodiless, room = 0, MAX_UNPACKED_BYTES
    for entry, place in _in_time_order(entries):
        # Leaves out data: and extension URLs, WebSockets, and requests that were blocked or failed.
        if not web_target(entry.request.url) or not entry.response or entry.response.status < 200:
            continue
        exchange = _exchange(entry.request, entry.response, place)
        if entry.response.content.encoding == PACKED:
            exchange = replace(exchange, body=_unpacked(exchange.body, room, place))
            room -= len(exchange.body)
        key = (exchange.method, exchange.url)
        if _lacks_body(exchange, entry.response.content):
            if key not in cached:
                bodiless += 1
                continue
            exchange = cached[key]
        elif exchange.status == 304:  # The export holds what the browser's cache had.
            exchange = replace(exchange, status=200, status_text="OK")
        if exchange.method == "GET" and exchange.status == 200:
            cached[key] = exchange
        flaw = exchange.flaw or _flaw(exchange, entry.response.content)
        exchanges.append(replace(exchange, at=_started(entry), flaw=flaw))
    if bodiless and not any(exchange.body for exchange in exchanges):
        raise SkillcellError(Reason.BAD_FILE, f"{name} was saved without the content of its pages", _HINT)
    return Recording(name, exchanges, follows_writes=document["log"].get("_followsWrites") is True)


def _read_entry(given: object, place: str) -> tuple[_Entry, str]:
    try:
        return _Entry.model_validate(given), place
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"])) or "the entry"
        cause = re.sub(r" or instance of \w+", "", problem["msg"]).lower()
        if problem["type"] == "string_pattern_mismatch":
            cause = "this is no HTTP method"
        raise SkillcellError(Reason.BAD_FILE, f"{place}: {field}: {cause}", _HINT) from None


def _in_time_order(entries: list[tuple[_Entry, str]]) -> list[tuple[_Entry, str]]:
    """The format lets an exporter list entries in any order, such as that of a sorted column."""
    if any(_started(entry) is None for entry, _ in entries):
        return entries
    return sorted(entries, key=lambda entry: _started(entry[0]) or 0)


def _started(entry: _Entry) -> float | None:
    try:
        moment = datetime.fromisoformat(entry.started)
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _lacks_body(exchange: Exchange, content: _Body) -> bool:
    if exchange.body or exchange.method == "HEAD" or exchange.status in (204, 205, *REDIRECTS):
        return False
    unknown = content.size < 0 and not content.text and exchange.header("content-length") != "0"
    return exchange.status == 304 or content.size > 0 or unknown


def _flaw(exchange: Exchange, content: _Body) -> str:
    if exchange.header("content-type").startswith(EVENT_STREAM) and not (
        exchange.body or exchange.stays_open
    ):
        return (
            "is a stream of server-sent events, and none of them was saved. "
            "--record keeps those of an EventSource, and those of a fetch that has ended"
        )
    # A character that the cut went through is dropped or replaced.
    at_limit = any(abs(size - _FIREFOX_LIMIT) <= 3 for size in (len(exchange.body), len(content.text or "")))
    if at_limit and exchange.header("content-length") != str(len(exchange.body)):
        return (
            "ends at 1 MiB, where Firefox cuts what it exports. "
            "Set devtools.netmonitor.responseBodyLimit to 0 in about:config, and export it again"
        )
    return ""


def _unpacked(packed: bytes, room: int, place: str) -> bytes:
    reader = zlib.decompressobj(wbits=31)
    try:
        body = reader.decompress(packed, room + 1)
    except zlib.error:
        body = b""
    if len(body) > room:
        message = f"{place}: the file's compressed bodies hold over {MAX_UNPACKED_BYTES // 2**20} MiB"
        raise SkillcellError(Reason.TOO_LARGE, message, "record fewer pages")
    if not reader.eof:
        raise SkillcellError(Reason.BAD_FILE, f"{place}: response.content is not valid gzip", _HINT)
    return body


def _exchange(request: _Request, response: _Response, place: str) -> Exchange:
    given = [(header.name.strip(), header.value) for header in response.headers]
    named = {name.lower(): value for name, value in given}
    content_type = named.get("content-type") or response.content.mime_type
    if content_type == "x-unknown":  # Chromium's word for none.
        content_type = ""
    if response.content.encoding:
        content = response.content
        if content.encoding == PACKED:
            content = content.model_copy(update={"encoding": "base64"})
        body = _decoded(content, f"{place}: response.content")
    else:
        body, content_type = encoded_for(response.content.text or "", content_type)
    headers: Fields = tuple(header for header in given if header[0].lower() != "content-type")
    if content_type:
        headers += (("Content-Type", content_type),)
    if response.redirect_url and "location" not in named:
        headers += (("Location", response.redirect_url),)
    return Exchange(
        request.method.strip().upper(),
        request.url.strip(),
        response.status,
        response.status_text,
        headers,
        body,
        request.post_data.mime_type if request.post_data else "",
        _sent(request.post_data, place) if request.post_data else None,
        stays_open=response.stays_open,
    )


def _sent(post: _Body, place: str) -> bytes | None:
    if post.encoding:
        return _decoded(post, f"{place}: request.postData")
    if post.text:
        return post.text.encode(errors="replace")
    if post.params and post.mime_type.lower().startswith(FORM):
        # Some exporters decode these and some do not.
        pairs = [(unquote_plus(pair.name), unquote_plus(pair.value)) for pair in post.params]
        return urlencode(pairs, errors="replace").encode()
    return None


def _decoded(body: _Body, place: str) -> bytes:
    encoding = body.encoding.strip().lower()
    if encoding in ("utf-8", "utf8"):
        return (body.text or "").encode(errors="replace")
    if encoding != "base64":
        raise SkillcellError(Reason.BAD_FILE, f"{place} has the unknown encoding {encoding[:40]!r}", _HINT)
    letters = "".join((body.text or "").split()).rstrip("=")
    try:
        return base64.b64decode(letters + "=" * (-len(letters) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise SkillcellError(Reason.BAD_FILE, f"{place} is not valid base64", _HINT) from None


def encoded_for(text: str, content_type: str) -> tuple[bytes, str]:
    """A HAR holds decoded text. A page needs its own charset back, since its forms are sent in it."""
    if content_type and not _TEXTUAL.search(content_type):
        return text.encode(errors="replace"), content_type
    declared = _CHARSET.search(content_type) or _META_CHARSET.search(text[:2048])
    if declared:
        charset = "cp1252" if declared[1].lower() in _READ_AS_WINDOWS_1252 else declared[1]
        try:
            return text.encode(charset), content_type
        except (LookupError, UnicodeError):
            pass
    elif text.isascii():
        return text.encode(), content_type
    return text.encode(errors="replace"), f"{content_type.partition(';')[0] or 'text/html'}; charset=utf-8"
