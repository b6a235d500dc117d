"""A write with its secrets taken out, and whether some text was in it. Pure."""

import html
import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import unquote_plus, urlencode

from skillcell.skills.writes import WriteRule
from skillcell_server.browser.network.journal import JournalEntry
from skillcell_server.browser.recording.recording import FORM, Exchange
from skillcell_server.browser.recording.redaction import HarRedactor
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write import Write, read_write
from skillcell_server.policy.write_rules import blocks

_LONGEST_BODY = 2 * 2**20
_SHORT_FIELD = 100
_DEEPEST = 40
# Anything shorter turns up inside other words by chance.
_SHORT_TEXT = 4
_FAILURE_WORDS = frozenset({"error", "fail", "failed", "failure", "invalid", "rejected", "denied"})


@dataclass(frozen=True)
class SeenWrite:
    method: str
    url: str
    media_type: str = ""
    body: str = ""
    """A form with files is kept as a plain one, with each file's name for its value."""
    status: int | None = None
    redirect: str = ""
    went: bool = True
    blocked: bool = False
    touched: bool = True
    own_site: bool = True
    is_beacon: bool = False
    is_navigation: bool = False
    during_command: bool = True
    doubt: str = ""
    abandoned: bool = False

    @cached_property
    def write(self) -> Write:
        data = self.body.encode(errors="replace")
        read = read_write(self.method, self.url, {"content-type": self.media_type}, data)
        return replace(read, doubt=self.doubt or read.doubt) if read else Write(self.method, self.url)

    def fits(self, rule: WriteRule, hosts: Sites) -> bool:
        # As for a block, a write that the guard had doubts about is still the write that is meant.
        return blocks([replace(rule, block=True)], self.write, hosts)

    def holds(self, text: str, field: str | None = None) -> bool:
        """By letters and digits, line by line, since an editor wraps each line in its own HTML or JSON."""
        values = [one.value for one in self.write.fields if field in (None, one.name)]
        if field is None:
            values += [unquote_plus(self.url.split("/", 3)[-1]), "" if self.media_type == FORM else self.body]
        elif not values:
            return not text
        readings = [reading for value in values for reading in _readings(value)]
        return all(
            any(_contains(one, line) for one in readings) for line in text.splitlines() if line.strip()
        )


def seen_write(entry: JournalEntry, redact: Callable[[str], str], room: int = _LONGEST_BODY) -> SeenWrite:
    """A body that is larger than `room` keeps only the beginning of each field."""
    room = min(room, _LONGEST_BODY)
    write = entry.write or Write(entry.method, entry.shown_url)
    media_type, data = write.body.media_type, write.data
    if media_type == "multipart/form-data" or (write.body.fields and not 0 < len(data) <= room):
        pairs = [(one.name, redact(one.value)[: max(room, _SHORT_FIELD)]) for one in write.body.fields]
        media_type, data = FORM, urlencode(pairs).encode()
    elif len(data) > room or b"\0" in data:
        data = b""
    clean = HarRedactor(redact, ()).clean(
        Exchange(entry.method, write.url, 0, "", (("location", entry.redirect),), b"", media_type, data)
    )
    return SeenWrite(
        method=entry.method,
        url=clean.url,
        media_type=media_type,
        body=(clean.sent or b"").decode(errors="replace"),
        status=entry.status,
        redirect=clean.header("location"),
        went=entry.fate.goes,
        blocked=entry.fate == "blocked",
        touched=entry.touched,
        own_site=entry.own_site,
        is_beacon=entry.is_beacon,
        is_navigation=entry.is_navigation,
        during_command=bool(entry.command),
        doubt=write.doubt,
        abandoned=entry.fate == "abandoned",
    )


def json_or_none(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def reports_failure(answer: object) -> bool:
    """Whether a JSON answer says, in one of the usual ways, that its request was turned down."""
    if isinstance(answer, list):
        return len(answer) == 1 and isinstance(answer[0], dict) and reports_failure(answer[0])
    if not isinstance(answer, dict):
        return False
    for key, value in answer.items():
        name = key.lower().replace("_", "")
        if (
            (name in ("ok", "success", "successful", "succeeded") and value in (False, "false"))
            or (
                name in ("error", "errors", "errormessage", "usererrors")
                and value not in ("0", "none")
                and value
            )
            or (name in ("status", "result") and isinstance(value, str) and value.lower() in _FAILURE_WORDS)
        ):
            return True
    # GraphQL puts each mutation's own errors under its name.
    data = answer.get("data")
    return isinstance(data, dict) and any(
        isinstance(one, dict) and _is_failed_mutation(one) for one in data.values()
    )


def _is_failed_mutation(result: dict[str, object]) -> bool:
    is_error_type = str(result.get("__typename")).endswith("Error")
    return is_error_type or bool(result.get("errors") or result.get("userErrors"))


def member(answer: object, path: str) -> object:
    """`a.b` is member b of member a, unless there is one of that very name."""
    if not isinstance(answer, dict):
        return None
    first, dot, rest = path.partition(".")
    return answer.get(path) if path in answer or not dot else member(answer.get(first), rest)


def _readings(value: str) -> Iterator[str]:
    yield value
    if value.lstrip().startswith(("{", "[", '"')) and (texts := list(_texts(json_or_none(value), _DEEPEST))):
        yield (value := " ".join(texts))
    if "<" in value or "&" in value:
        yield html.unescape(value)
        yield html.unescape(re.sub(r"<[^<>]*>", " ", value))


def _texts(document: object, depth: int) -> Iterator[str]:
    if isinstance(document, str):
        inner = json_or_none(document) if document.startswith(("{", "[")) and depth else None
        yield from _texts(inner, depth - 1) if inner else [document]
    elif isinstance(document, dict | list) and depth:
        for child in document.values() if isinstance(document, dict) else document:
            yield from _texts(child, depth - 1)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def _contains(value: str, line: str) -> bool:
    if not (wanted := "".join(_words(line))):
        return line.strip() in value
    if len(wanted) < _SHORT_TEXT:
        return wanted in _words(value) or f" {' '.join(_words(line))} " in f" {' '.join(_words(value))} "
    return wanted in "".join(_words(value))
