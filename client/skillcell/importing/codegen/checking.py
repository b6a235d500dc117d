"""Following a source's chains through the table: what it needs, or the first call that cannot work."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from skillcell.hosts import normalize_host
from skillcell.importing.codegen.api import API, FINDERS, NEEDS_WRITE, plain_name
from skillcell.importing.codegen.chains import (
    MODULE,
    PYTEST,
    CallChain,
    ChainLink,
    ReadSource,
    SourceFunction,
)
from skillcell.importing.draft import CannotWork

# The types of parameters, which no assignment gives away.
_USUAL_NAMES = {"page": "Page", "context": "Context", "browser": "Browser", "playwright": "Playwright"}
_USUAL_NAMES |= {"dialog": "Dialog", "download": "Download", "locator": "Locator"}
_OWN_OBJECT = ("self", "this")
_MOST_CALLS = 2000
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
    _TypeFollower(source.functions).follow(source.chains, {MODULE: "Module", PYTEST: "Pytest"})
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


class _TypeFollower:
    """Also into the source's own functions, once for each set of types that one is given."""

    def __init__(self, functions: Mapping[str, SourceFunction]) -> None:
        self._functions = functions
        self._followed: set[tuple[object, ...]] = set()

    def follow(self, chains: Sequence[CallChain], kinds: dict[str, str]) -> None:
        waiting = [(chains, kinds)]
        while waiting and len(self._followed) < _MOST_CALLS:
            chains, kinds = waiting.pop()
            for chain in chains:
                kind = _kind_of(chain, kinds)
                waiting += self._calls_in(chain, kinds)
                if chain.binds:
                    kinds[chain.binds] = kind

    def _calls_in(
        self, chain: CallChain, kinds: dict[str, str]
    ) -> Iterator[tuple[Sequence[CallChain], dict[str, str]]]:
        for link in chain.links[:1]:
            name = chain.root if link.name == "()" else link.name * (chain.root in _OWN_OBJECT)
            if not (link.call and (function := self._functions.get(name))):
                return
            names: dict[int | str, str] = dict(enumerate(function.parameters))
            given = {
                names.get(key, str(key)): _kind_of(one, kinds) for key, one in link.call.arguments.items()
            }
            if any(given.values()) and (key := (name, *given.items())) not in self._followed:
                self._followed.add(key)
                yield function.chains, kinds | dict.fromkeys(function.parameters, "") | given


def _kind_of(chain: CallChain, kinds: Mapping[str, str]) -> str:
    if chain.root in _OWN_OBJECT and chain.links and not chain.links[0].call:
        return _follow(CallChain(chain.root, chain.links[1:]), _usual_kind(chain.links[0].name))
    return _follow(chain, kinds.get(chain.root, _usual_kind(chain.root)))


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
