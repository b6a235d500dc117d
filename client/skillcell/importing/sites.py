"""Which of the hosts that a source asks become a skill's `host`, and which its `resources`."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from publicsuffixlist import PublicSuffixList

from skillcell.hosts import normalize_host, split_host
from skillcell.skills.manifest import Argument

# XML namespaces and examples, which stand in code and are never asked.
_NEVER_ASKED = re.compile(r"(.*\.)?(w3\.org|schema\.org|purl\.org|example\.(com|org|net))")
_LOOPBACK = re.compile(r"(.*\.)?localhost|127(\.\d+){3}|::1")
_THIS_MACHINE = re.compile(r"(.*\.)?localhost|[\d.]+|.*:.*|[^.]*")


def home_page(host: str) -> str:
    return f"{'http' if _LOOPBACK.fullmatch(split_host(host)[0]) else 'https'}://{host}/"


def with_start_argument(args: list[Argument], *, required: bool = False) -> list[Argument]:
    """Both tools run a source in a tab that is already open, and some sources rely on which page that is."""
    start = Argument("start-url", "The page to begin on", "url", required)
    return args if any(argument.name == start.name for argument in args) else [*args, start]


def is_website(host: str) -> bool:
    """A bare name or address, with no port, is how OpenCLI names a desktop program."""
    name, port = split_host(host)
    return bool(port) or name.endswith(".localhost") or not _THIS_MACHINE.fullmatch(name)


def divide(
    declared: Sequence[str], opened: Iterable[str], asked: Iterable[str]
) -> tuple[list[str], list[str]]:
    """Another site that is asked and never opened is a resource: it cannot be opened, and gets no profile."""
    own = {_owner(host) for host in declared}
    named = _usable(asked, own)
    hosts = _fewest([*declared, *_usable(opened, own), *(host for host in named if _owner(host) in own)])
    return hosts, [host for host in _fewest([*hosts, *named]) if host not in hosts]


def _usable(texts: Iterable[str], own: set[str | None]) -> list[str]:
    hosts = []
    for text in texts:
        with suppress(ValueError):
            name = split_host(host := normalize_host(text))[0]
            is_foreign = _THIS_MACHINE.fullmatch(name) or _NEVER_ASKED.fullmatch(name)
            if _site(host) and (_owner(host) in own or not is_foreign):
                hosts.append(host)
    return hosts


def _fewest(hosts: Sequence[str]) -> list[str]:
    """A host covers its subdomains. The first stays first, since it names the skill's site."""
    return [
        host
        for index, host in enumerate(dict.fromkeys(hosts))
        if not index or not any(host.endswith(f".{other}") and _covers_subdomains(other) for other in hosts)
    ]


def _covers_subdomains(host: str) -> bool:
    """To the server, a name under which strangers register theirs covers only itself."""
    return _suffixes(only_icann=False).privatesuffix(split_host(host)[0]) is not None


def _site(host: str) -> str | None:
    site: str | None = _suffixes().privatesuffix(split_host(host)[0])
    return site


def _owner(host: str) -> str | None:
    """Unlike `_site`, it tells apart the customers of a service such as github.io."""
    name = split_host(host)[0]
    return _suffixes(only_icann=False).privatesuffix(name) or name


@cache
def _suffixes(*, only_icann: bool = True) -> PublicSuffixList:
    return PublicSuffixList(only_icann=only_icann)
