"""Makes a HAR file of our own small enough to keep with a skill. It replays the same."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from skillcell_server.browser.recording.har import PACKED, encoded_for

_Json = dict[str, Any]

_SMALLEST_PACKED = 8 * 1024
_READABLE_BYTES = 800_000  # Pages and data stay readable while the file is no larger.


def compact_har(log: _Json) -> bytes:
    """Keeps one copy of each script, style and picture, and compresses the large ones."""
    entries = [_packed(entry) if _is_asset(entry) else entry for entry in _without_copies(log["entries"])]
    sizes = [len(_encoded(entry)) for entry in entries]
    excess = sum(sizes) - _READABLE_BYTES
    for index in sorted(range(len(entries)), key=lambda index: -sizes[index]):
        if excess > 0:
            entries[index] = _packed(entries[index])
            excess -= sizes[index] - len(_encoded(entries[index]))
    return _encoded({"log": {**log, "entries": entries}})


def with_bodies_changed(har: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """Reaches the compressed bodies, which a search of the file's text does not."""
    document = json.loads(har)
    for entry in document["log"]["entries"]:
        content = entry["response"]["content"]
        if content.get("encoding") == PACKED:
            content["text"] = _pack(change(gzip.decompress(base64.b64decode(content["text"]))))
    return _encoded(document)


def is_code(entry: _Json) -> bool:
    kind = entry["response"]["content"]["mimeType"]
    return "javascript" in kind or "css" in kind


def _is_asset(entry: _Json) -> bool:
    return is_code(entry) or entry["response"]["content"]["mimeType"].startswith(("image/", "font/"))


def _without_copies(entries: list[_Json]) -> list[_Json]:
    """A replay repeats the last answer, so only an asset that changed needs more than one."""
    by_url: dict[str, list[_Json]] = defaultdict(list)
    for entry in entries:
        if entry["request"]["method"] == "GET":
            by_url[entry["request"]["url"]].append(entry)
    copies = {
        id(entry)
        for first, *later in by_url.values()
        if _is_asset(first) and all(_answer(entry) == _answer(first) for entry in later)
        for entry in later
    }
    return [entry for entry in entries if id(entry) not in copies]


def _answer(entry: _Json) -> tuple[object, ...]:
    return tuple(entry["response"][key] for key in ("status", "redirectURL", "content"))


def _packed(entry: _Json) -> _Json:
    response = entry["response"]
    content, text = response["content"], response["content"].get("text", "")
    if len(text) < _SMALLEST_PACKED or content.get("encoding") == PACKED:
        return entry
    if content.get("encoding"):
        body, kind = base64.b64decode(text), content["mimeType"]
    else:  # Bytes are replayed as they are, so they get now what text gets when it is read.
        body, kind = encoded_for(text, content["mimeType"])
    if len(packed := _pack(body)) > 0.9 * len(text):
        return entry
    headers = [
        {**header, "value": kind} if header["name"].lower() == "content-type" else header
        for header in response["headers"]
    ]
    content = {**content, "mimeType": kind, "encoding": PACKED, "text": packed}
    return {**entry, "response": {**response, "headers": headers, "content": content}}


def _pack(body: bytes) -> str:
    return base64.b64encode(gzip.compress(body, compresslevel=6, mtime=0)).decode()


def _encoded(document: _Json) -> bytes:
    return f"{json.dumps(document, indent=1, ensure_ascii=False)}\n".encode(errors="backslashreplace")
