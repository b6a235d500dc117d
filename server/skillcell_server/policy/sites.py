"""Which pages a list of hosts covers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from skillcell.hosts import join_host, split_host
from skillcell_server.policy.domains import is_address, is_public_suffix

_WEB_URL = re.compile(r"(https?):[/\\]*(.*)", re.IGNORECASE | re.DOTALL)
_BLANK = re.compile(r"about:blank([?#].*)?", re.IGNORECASE | re.DOTALL)
_DROPPED_BY_BROWSERS = str.maketrans("", "", "\t\r\n")


def web_target(url: str) -> tuple[str, int] | None:
    """The name and port that a browser would connect to, or None if this is no http(s) URL."""
    parts = _WEB_URL.fullmatch(url.translate(_DROPPED_BY_BROWSERS).strip(" "))
    if not parts:
        return None
    try:
        name, port = split_host("//" + parts[2])
    except ValueError:
        return None
    return name, port or (443 if parts[1].lower() == "https" else 80)


@dataclass(frozen=True)
class _Rule:
    name: str
    port: int | None
    subdomains: bool

    def covers_name(self, name: str) -> bool:
        return name == self.name or (self.subdomains and name.endswith("." + self.name))

    def includes(self, other: "_Rule") -> bool:
        return (
            self.port in (None, other.port)
            and self.covers_name(other.name)
            and (self.subdomains or not other.subdomains)
        )


def _rules(host: str) -> list[_Rule]:
    name, port = split_host(host)
    rules = [_Rule(name, port, subdomains=not is_address(name) and not is_public_suffix(name))]
    if name.startswith("www."):
        rules.append(_Rule(name.removeprefix("www."), port, subdomains=False))
    return rules


class Sites:
    """A host covers its subdomains, and any port unless it names one.

    `www.x` also covers `x`, and a bare public suffix covers only itself.
    """

    def __init__(self, hosts: tuple[str, ...], *, unlimited: bool = False) -> None:
        self.hosts = hosts
        self.unlimited = unlimited
        self._rules = [rule for host in hosts for rule in _rules(host)]

    @classmethod
    def of(cls, hosts: Iterable[str]) -> Self:
        """Raises ValueError for what is no host. An empty list covers nothing."""
        return cls(tuple(dict.fromkeys(join_host(*split_host(host)) for host in hosts)))

    @classmethod
    def anywhere(cls) -> Self:
        return cls((), unlimited=True)

    def covers(self, url: str) -> bool:
        """Whether this page may be opened. Only http, https and about:blank ever can."""
        target = web_target(url)
        return self.covers_target(*target) if target else bool(_BLANK.fullmatch(url))

    def covers_target(self, name: str, port: int) -> bool:
        return self._has(_Rule(name, port, subdomains=False))

    def covers_name(self, name: str) -> bool:
        """On some port. Cookies know no ports."""
        return self.unlimited or any(rule.covers_name(name) for rule in self._rules)

    def includes(self, host: str) -> bool:
        """Whether all that `host` would cover is covered here."""
        try:
            return all(self._has(rule) for rule in _rules(host))
        except ValueError:
            return False

    def _has(self, wanted: _Rule) -> bool:
        return self.unlimited or any(rule.includes(wanted) for rule in self._rules)

    def __str__(self) -> str:
        return "any public site" if self.unlimited else ", ".join(self.hosts) or "no site"


def shown_url(url: str) -> str:
    """For messages, which are logged: a query or user name may hold a password."""
    address, query, _ = re.sub(r"(?<=//)[^/?#]*@", "", url.partition("#")[0], count=1).partition("?")
    return address[:200] + ("?…" if query else "")
