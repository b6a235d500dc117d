"""Following a source's chains through the table: what it needs, or the first call that cannot work."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from skillcell.hosts import normalize_host
from skillcell.importing.codegen.api import API, FINDERS, NEEDS_WRITE, plain_name
from skillcell.importing.codegen.chains import MODULE, PYTEST, CallChain, CannotWork, ChainLink, ReadSource

# The types of parameters, which no assignment gives away.
_USUAL_NAMES = {"page": "Page", "context": "Context", "browser": "Browser", "playwright": "Playwright"}
_USUAL_NAMES |= {"dialog": "Dialog", "download": "Download", "locator": "Locator"}
_PROMISE_METHODS = ("then", "catch", "finally")
_WEB_URL = re.compile(r"(?i)https?://")
_WHY = {
    "storagestate": "but a skill gets its sign-in from `login:` in SKILL.md",
    "routefromhar": "but a skill is replayed with `skillcell run --har FILE`",
    **dict.fromkeys(("firefox", "webkit"), "but skillcell has only Chromium"),
}


@dataclass
class ScriptNeeds:
    hosts: list[str] = field(default_factory=list)
    acts: bool = False
    uploads: list[str] = field(default_factory=list)
    downloads: bool = False
    may_leave_hosts: bool = False  # by a frame or a pop-up, whose URL the source does not name


def needs_of(source: ReadSource) -> ScriptNeeds:
    """Raises CannotWork. A value whose type is lost here is checked in the cell, when it is used."""
    kinds = {MODULE: "Module", PYTEST: "Pytest"}
    for chain in source.chains:
        kind = _follow(chain, kinds.get(chain.root, _usual_kind(chain.root)))
        if chain.binds:
            kinds[chain.binds] = kind
    links = [link for chain in source.chains for link in _named_links(chain)]
    calls = [(name, link) for name, link in links if link.call]
    if not source.tests and all(name != "launch" for name, _ in calls):
        raise CannotWork("it has no test, and launches no browser")
    if again := [link for name, link in calls if name == "newcontext"][0 if source.tests else 1 :]:
        raise CannotWork.at(again[0].line, again[0].name, "but a run has only one browser context")
    if emptied := [
        link for name, link in calls if name in ("setinputfiles", "selectoption") and _clears(link)
    ]:
        raise CannotWork.at(emptied[0].line, f"{emptied[0].name}([])")
    names = {name for name, _ in links} | {_first(link) for name, link in calls if name == "waitforevent"}
    return ScriptNeeds(
        hosts=_hosts(source, calls),
        acts=any(name in NEEDS_WRITE for name, _ in calls),
        uploads=[_first(link) or "its files" for name, link in calls if name == "setinputfiles"],
        downloads=bool(names & {"expectdownload", "download"}),
        may_leave_hosts=bool(names & {"contentframe", "framelocator", "expectpopup", "popup", "expectpage"}),
    )


def _named_links(chain: CallChain) -> Iterator[tuple[str, ChainLink]]:
    """JavaScript's `not.toHaveURL` gets the name of Python's `not_to_have_url`."""
    prefix = ""
    for link in chain.links:
        yield prefix + plain_name(link.name), link
        prefix = "not" if link.name == "not" else ""


def _first(link: ChainLink) -> str | None:
    return link.call.first if link.call else None


def _clears(link: ChainLink) -> bool:
    return bool(link.call and link.call.empty_list)


def _usual_kind(variable: str) -> str:
    return _USUAL_NAMES.get(variable.rstrip("0123456789"), "")


def _follow(chain: CallChain, kind: str) -> str:
    for link in chain.links:
        name = plain_name(link.name)
        if not kind:
            kind = FINDERS[name].gives if name in FINDERS and link.call else ""
            continue
        if name in _PROMISE_METHODS:
            return ""
        shown = chain.root if name == "()" else link.name
        if any(key.startswith(f"{name}:") for key in API[kind]):
            name, shown = f"{name}:{_first(link)}", f"{shown}({_first(link) or '…'!r})"
        if not (member := API[kind].get(name)):
            owner = "" if kind == "Module" else f"{kind.lower().replace('assertions', 'expect')}."
            raise refusal(link.line, owner + shown, name)
        for option in link.call.options if link.call and "*" not in member.options else ():
            if plain_name(option) not in member.options:
                raise refusal(link.line, f"the option {option} of {shown}", plain_name(option))
        kind = member.gives
        if link.call and name != "()" and "()" in API.get(kind, ()):
            kind = API[kind]["()"].gives
    return kind


def refusal(line: int, what: str, name: str) -> CannotWork:
    return CannotWork.at(line, what, _WHY[name]) if name in _WHY else CannotWork.at(line, what)


def _hosts(source: ReadSource, calls: Iterable[tuple[str, ChainLink]]) -> list[str]:
    """Those that it opens or waits for. If it computes a URL, also those that stand in its variables."""
    urls, arguments, computes = [], set(), False
    for name, link in calls:
        arguments.add(url := _first(link))
        if url and _WEB_URL.match(url) and name in ("goto", "waitforurl", "tohaveurl"):
            urls.append(url)
        elif name == "goto":
            if url and re.match(r"[A-Za-z][\w+.-]*:", url):
                raise CannotWork.at(link.line, f"goto({url.partition(':')[0]}:…)", "which is no website")
            computes = True
    if computes:
        urls += [text for text in source.strings if _WEB_URL.match(text) and text not in arguments]
    hosts = []
    for url in urls:
        try:
            hosts.append(normalize_host(urlsplit(url).netloc.rpartition("@")[2]))
        except ValueError:
            continue  # A pattern, or the start of a computed URL. `--host` names its site.
    return list(dict.fromkeys(hosts))
