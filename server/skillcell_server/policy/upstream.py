"""Which connections go through the operator's upstream proxy, and which answers are its own."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network

from skillcell.hosts import split_host
from skillcell_server.policy.addresses import is_loopback_name, plain_address
from skillcell_server.policy.domains import is_address

_ONLY_FROM_PROXIES = (407, 511)
_MARKS = {
    "proxy-status": r";\s*error=",  # RFC 9209
    "x-squid-error": r"\S",
    "server": r"^\s*tinyproxy",
}


class UpstreamRule:
    """All do, but for what NO_PROXY lists: `*`, domains with their subdomains, addresses and networks."""

    def __init__(self, proxy_host: str, no_proxy: str) -> None:
        entries = re.split(r"[\s,]+", no_proxy)
        self._exempts_all = "*" in entries
        self._shares_loopback = _is_loopback(proxy_host)
        self._networks: list[tuple[IPv4Network | IPv6Network, int | None]] = []
        self._domains: list[tuple[str, int | None]] = []
        for entry in entries:
            with suppress(ValueError):  # Other programs read the variable too, each in a syntax of its own.
                self._add(entry)

    def _add(self, entry: str) -> None:
        if "/" in entry and "://" not in entry:
            self._networks.append((ip_network(entry, strict=False), None))
            return
        name, port = split_host(entry.removeprefix("*").removeprefix("."))
        if is_address(name):
            self._networks.append((ip_network(plain_address(name)), port))
        else:
            self._domains.append((name, port))

    def is_proxied(self, name: str, port: int) -> bool:
        # To a proxy on another machine, `localhost` would mean that machine.
        if self._exempts_all or (_is_loopback(name) and not self._shares_loopback):
            return False
        if is_address(name):
            address = plain_address(name)
            return not any(address in network and only in (None, port) for network, only in self._networks)
        return not any(
            f".{name}".endswith(f".{domain}") and only in (None, port) for domain, only in self._domains
        )


def is_proxys_answer(status: int, headers: Iterable[tuple[str, str]]) -> bool:
    """Over plain HTTP, a proxy's own page comes as if from the site. Some proxies mark theirs.

    A marked page counts with any status: Squid can be set to refuse with a 200 or a redirect.
    """
    return status in _ONLY_FROM_PROXIES or any(
        (mark := _MARKS.get(name.lower())) and re.search(mark, value) for name, value in headers
    )


def _is_loopback(name: str) -> bool:
    return plain_address(name).is_loopback if is_address(name) else is_loopback_name(name)
