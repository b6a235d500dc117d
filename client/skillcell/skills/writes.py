"""The rules of `writes:`, each `[block] METHOD [HOST]/PATH [NAME=VALUE]… [query | mutation FIELD]`."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from skillcell.hosts import normalize_host

READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
WRITING_METHODS = frozenset(
    {"POST", "PUT", "PATCH", "DELETE", "QUERY", "SEARCH", "REPORT", "MERGE", "PURGE", "LINK", "UNLINK"}
    | {"COPY", "MOVE", "MKCOL", "MKCALENDAR", "LOCK", "UNLOCK", "PROPFIND", "PROPPATCH"}
)
WEBSOCKET = "WS"
ONE_SEGMENT, REST = "*", "**"
MAX_RULE_LENGTH = 2000

_WORD = re.compile(r"""[^\s="']+=(?:"[^"]*"|'[^']*')(?!\S)|\S+""")
_GRAPHQL_OPERATION = re.compile(r"query|mutation [_A-Za-z][_0-9A-Za-z]*")


@dataclass(frozen=True)
class WriteRule:
    """`str(rule)` is its line, which is also safe as a plain item of a YAML list."""

    method: str
    host: str = ""  # empty for the skill's hosts
    path: str = ""  # each segment as `spelled_segment` gives it, or a wildcard
    fields: tuple[tuple[str, str | None], ...] = ()  # a value of None stands for any
    operation: str = ""  # "query", or "mutation FIELD"
    block: bool = False

    def __str__(self) -> str:
        fields = [f"{_escaped(name)}={'*' if text is None else _escaped(text)}" for name, text in self.fields]
        words = ["block" if self.block else "", self.method, self.host + self.path, *fields, self.operation]
        return " ".join(filter(None, words))


def spelled_segment(segment: str) -> str:
    """One spelling for a segment of a URL's path. Nothing is decoded, since servers differ in that."""
    quoted = quote(segment, safe="%!$&'()+,;=:@", errors="replace")
    return re.sub(r"%[0-9a-fA-F]{2}", lambda escape: escape[0].upper(), re.sub(r":\Z", "%3A", quoted))


def parse_rule(line: str) -> WriteRule:
    """Raises ValueError with the cause."""
    if len(line) > MAX_RULE_LENGTH:
        raise ValueError(f"a rule has at most {MAX_RULE_LENGTH:,} characters")
    words = _WORD.findall(line)
    if not "".join(words).isprintable():
        raise ValueError("it holds a control character")
    block = bool(words) and words[0].lower() == "block"
    method, *rest = words[block:] or [""]
    if method.upper() == WEBSOCKET:
        if rest or block:
            raise ValueError("`WS` stands alone, and allows every WebSocket to the skill's hosts")
        return WriteRule(WEBSOCKET)
    method = _method(method)
    if not rest:
        raise ValueError(f"a path must follow {method}")
    host, path = _target(rest[0])
    fields = [_field(word) for word in rest[1:] if "=" in word]
    if len(dict(fields)) < len(fields):
        raise ValueError("a field is named twice; write one rule for each value")
    operation = " ".join(word for word in rest[1:] if "=" not in word)
    if operation and not _GRAPHQL_OPERATION.fullmatch(operation):
        raise ValueError(f"{operation[:60]!r} is not NAME=VALUE, `query`, or `mutation` and one field")
    return WriteRule(method, host, path, tuple(sorted(fields)), operation, block)


def _method(word: str) -> str:
    method = word.upper()
    if method in READING_METHODS:
        raise ValueError(f"{method} is not a write, so it needs no rule")
    if method not in WRITING_METHODS:
        raise ValueError(f"it must begin with one method, such as POST or DELETE, not with {word[:40]!r}")
    return method


def _target(word: str) -> tuple[str, str]:
    if "?" in word or "#" in word:
        raise ValueError("a path has no ? or #; to require a field, put NAME=VALUE after a space")
    host, slash, path = re.sub(r"(?i)^https?://", "", word).partition("/")
    if not slash:
        raise ValueError(f"{word[:60]!r} has no path; a path begins with /, and /** is any path")
    if "@" in host or "\\" in host:
        raise ValueError("a host has no user name and no backslash")
    segments = path.split("/")
    if REST in segments[:-1]:
        raise ValueError("** is the rest of the path, so it must come last")
    for segment in segments:
        if "*" in segment and segment not in (ONE_SEGMENT, REST):
            raise ValueError(f"* stands for a whole segment, not for a part of {segment[:60]!r}")
        if unquote(segment) in (".", ".."):
            raise ValueError("a path has no . or .. segment")
        if re.fullmatch(r"\{.*\}|<.*>", segment):
            raise ValueError(f"write * in place of {segment[:60]!r}")
    spelled = (part if part in (ONE_SEGMENT, REST) else spelled_segment(part) for part in segments)
    return host and normalize_host(host), "/" + "/".join(spelled)


def _field(word: str) -> tuple[str, str | None]:
    name, _, value = word.partition("=")
    if not name:
        raise ValueError("a field's name must stand right before its =")
    if value[:1] in ("'", '"'):
        if len(value) < 2 or value[-1] != value[0]:
            raise ValueError(f"the quote after {name[:60]}= is not closed")
        return _unescaped(name), value[1:-1]
    if "*" in name or ("*" in value and value != "*"):
        raise ValueError("in a field, * stands only for a whole value, as in NAME=*")
    return _unescaped(name), None if value == "*" else _unescaped(value)


def _escaped(text: str) -> str:
    return quote(text, safe="[]/$@")


def _unescaped(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        raise ValueError(f"the %-escapes of {text[:60]!r} are not UTF-8") from None
