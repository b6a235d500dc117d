"""Whether a request is a write, and what it says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from skillcell.skills.writes import READING_METHODS, spelled_segment
from skillcell_server.policy import graphql_operations
from skillcell_server.policy.sites import web_target
from skillcell_server.policy.write_fields import (
    Ambiguous,
    WriteBody,
    WriteField,
    read_body,
    read_query,
    same_name,
)

_URL = re.compile(r"https?://[^/\\?#\s]+(/[^?#\s]*)?(?:\?([^#]*))?(?:#.*)?", re.IGNORECASE | re.DOTALL)
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_OVERRIDE_FIELDS = ("_method", "_httpmethod", "$httpmethod", *_OVERRIDE_HEADERS)
_REWRITING_HEADERS = ("x-original-url", "x-rewrite-url")


@dataclass(frozen=True)
class Write:
    method: str  # the overriding one, if there is one
    url: str = field(repr=False)
    data: bytes = field(default=b"", repr=False)
    query: WriteBody = field(default=WriteBody(), repr=False)
    body: WriteBody = field(default=WriteBody(), repr=False)
    doubt: str = ""  # why no rule can allow it, as in "its body is too large to read"

    @property
    def fields(self) -> tuple[WriteField, ...]:
        """Decoded, and in the clear."""
        return self.query.fields + self.body.fields

    @cached_property
    def target(self) -> tuple[str, int] | None:
        return web_target(self.url)

    @cached_property
    def segments(self) -> tuple[str, ...]:
        parts = _URL.fullmatch(self.url)
        return tuple(map(spelled_segment, ((parts and parts[1]) or "/")[1:].split("/")))

    @cached_property
    def operations(self) -> frozenset[str]:
        in_url = self.query.fields + self.query.alternatives
        return graphql_operations.operations(self.body, self.data, in_url)


def read_write(method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> Write | None:
    """None if the request only reads. `body` is None if there is one that the browser did not give."""
    method, doubts = method.upper(), []
    named = [(name.lower().replace("_", "-"), value) for name, value in headers.items()]
    parts = _URL.fullmatch(url)
    query = content = WriteBody()
    try:
        query = read_query((parts[2] or "") if parts else url.partition("?")[2])
    except Ambiguous as error:
        return Write(method, url, body or b"", doubt=str(error))  # it may hide an override
    try:
        content = _content(named, body)
    except Ambiguous as error:
        doubts.append(str(error))

    stated = {value for name, value in named if name in _OVERRIDE_HEADERS}
    stated |= {f.value for f in query.fields + content.fields if f.name == "_method"}
    every = query.fields + content.fields + query.alternatives + content.alternatives
    possible = stated | {f.value for f in every if _is_override(f.name)}
    overrides = {value.strip().upper() for value in possible} - READING_METHODS - {""}
    if method in READING_METHODS and not overrides and not doubts:
        return None

    if overrides - {method}:
        # Servers honour an override on a POST. On a PUT, say, either method might run.
        clear = len({value.upper() for value in possible}) == 1 and stated
        if clear and method in {"POST", *READING_METHODS} and re.fullmatch(r"[A-Z]{1,20}", min(overrides)):
            method = min(overrides)
        else:
            doubts.append("it names more than one method")
    if not parts or not web_target(url):
        doubts.append("its URL is irregular")
    elif {".", ".."} & set(re.split(r"[/\\;]", unquote(parts[1] or ""))):
        doubts.append("its path has a dot segment")
    if any(name in _REWRITING_HEADERS for name, _ in named):
        doubts.append("a header names another URL")
    if any(re.search(r"%u[0-9a-f]{4}", f.name, re.IGNORECASE) for f in query.fields + content.fields):
        doubts.append("a field's name has an irregular escape")
    return Write(method, url, body or b"", query, content, doubts[0] if doubts else "")


def _is_override(name: str) -> bool:
    return "method" in name.casefold() and any(same_name(name, known) for known in _OVERRIDE_FIELDS)


def _content(headers: list[tuple[str, str]], body: bytes | None) -> WriteBody:
    if body is None:
        raise Ambiguous("its body could not be read")
    if body and any(name == "content-encoding" and value != "identity" for name, value in headers):
        raise Ambiguous("its body is compressed")
    return read_body(", ".join(value for name, value in headers if name == "content-type"), body)
