"""The hosts that a source asks or opens. A URL that reaches no request, such as a link, gives none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from skillcell.importing.javascript.declarations import JsFile, Value
from skillcell.importing.javascript.page_code import template_parts
from skillcell.importing.javascript.program import Flow, JsProgram

_CLIENTS = ("https", "http", "axios", "$", "jQuery")
_ASKING_CALLS = ("EventSource", "Request", "sendBeacon", "import", "axios")
_UNKNOWN = "\0"
# `https://${language}.wikipedia.org` asks a subdomain of wikipedia.org.
_HOST = re.compile(r"https?://(?:[\w-]*\0[\w-]*\.)?([\w-]+(?:\.[\w-]+)+(?::\d+)?)(?![\w.-])")
_ENDED_HOST = re.compile(r"https?://[^/?#]*[/?#]")
_PIECE_OF_HOST = re.compile(r"[\w.-]+(:\d+)?")
_MOST_SPELLINGS = 50


@dataclass(frozen=True)
class Addresses:
    opened: list[str]
    asked: list[str]  # all, those that are opened among them


def addresses_of(program: JsProgram) -> Addresses:
    opened: list[Flow] = []
    asked: list[Flow] = []
    for file, at in program.positions():
        if file.at(at).kind == "name":
            opened += [(file, Value(span)) for span in _opened_at(file, at)]
            asked += [(file, Value(span)) for span in _asked_at(program, file, at)]
    return Addresses(_hosts(program, opened), _hosts(program, asked + opened))


def _opened_at(file: JsFile, at: int) -> Iterator[range]:
    name, after = file.code(at), file.code(at + 1)
    of_location = file.code(at - 2) == "location"
    if after == "(" and (name in ("goto", "getCookies") or (of_location and name in ("assign", "replace"))):
        yield from list(file.items(at + 1))[:1]
    elif after == "=" and (
        (name == "href" and of_location) or (name, file.code(at - 1)) == ("location", ".")
    ):
        yield file.expression(at + 2)
    elif (name, after) == ("navigate", ":"):
        yield _url_of_step(file, at + 2)


def _asked_at(program: JsProgram, file: JsFile, at: int) -> Iterator[range]:
    name, after = file.code(at), file.code(at + 1)
    is_member = file.code(at - 1) == "."
    if after == ":" and name in ("fetch", "default") and file.code(at - 1) in ("{", ","):
        yield _url_of_step(file, at + 2)  # A pipeline's step, or an argument's default.
    elif after == "=" and name == "src" and is_member:
        yield file.expression(at + 2)
    elif after == "(" and at not in file.functions:
        if name == "open" and is_member:
            yield from list(file.items(at + 1))[:2]
        elif (
            name in _ASKING_CALLS
            or (is_member and file.code(at - 2) in _CLIENTS)
            or _is_fetch(program, file, at)
        ):
            yield from list(file.items(at + 1))[:1]


def _is_fetch(program: JsProgram, file: JsFile, at: int) -> bool:
    """Under any name. A function of the source's own is followed to the request that it makes."""
    known = program.variables(file, at) if file.is_use(at) else []
    values = [(home, value.span) for home, variable in known for value in variable.values]
    if any(start in home.functions for home, span in values for start in span[:2]):
        return False
    is_alias = any(
        home.code(one) == "fetch" and home.code(one + 1) != "(" for home, span in values for one in span[:12]
    )
    return is_alias or "fetch" in file.code(at).lower()


def _url_of_step(file: JsFile, start: int) -> range:
    """Not its headers, whose `Referer` is only a mention."""
    items = file.items(start) if file.code(start) == "{" else ()
    return next((item for item in items if file.at(item.start).text == "url"), file.expression(start))


def _hosts(program: JsProgram, flows: list[Flow]) -> list[str]:
    urls = (url for file, at in program.strings(flows) for url in _spellings(program, file, at))
    return list(dict.fromkeys(found[1] for url in urls if (found := _HOST.match(url))))


def _spellings(program: JsProgram, file: JsFile, at: int) -> list[str]:
    """As far as the end of the host, with each text that a value in it may have."""
    urls = [re.sub(r"\$\{\{.*?\}\}", _UNKNOWN, file.at(at).text)]
    if not urls[0].startswith(("http://", "https://")):
        return []
    for piece in _following(file, at):
        if all(_ENDED_HOST.match(url) for url in urls):
            break
        if len(piece) == 1 and file.at(piece.start).kind == "string":
            urls = [url + file.at(piece.start).text for url in urls]
            continue
        # A value that follows a whole host, or another value, is a path.
        ended = [url for url in urls if _HOST.match(url) or url.endswith(_UNKNOWN)]
        if len(ended) == len(urls):
            break
        found = (home.at(one).text for home, one in program.strings([(file, Value(piece))]))
        texts = [_UNKNOWN, *dict.fromkeys(filter(_PIECE_OF_HOST.fullmatch, found))]
        urls = [*ended, *(url + text for url in urls if url not in ended for text in texts)][:_MOST_SPELLINGS]
    return urls


def _following(file: JsFile, at: int) -> Iterator[range]:
    """The values and texts that are joined to a string, in a template or by `+`."""
    if file.at(at).in_template:
        parts = [part for part in template_parts(file.tokens, file.parents[at]) if part >= at]
        for before, part in pairwise(parts):
            yield from (range(before + 1, part), range(part, part + 1))
        return
    start, stop = at + 2, file.expression(at).stop
    at = start
    while file.code(start - 1) == "+" and at <= stop:
        if at == stop or file.code(at) == "+":
            yield range(start, at)
            start = at + 1
        at = (file.at(at).closed_at or at) + 1
