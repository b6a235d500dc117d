"""Who owns a host name, by the Public Suffix List."""

import ipaddress
from functools import cache

from publicsuffixlist import PublicSuffixList

from skillcell.hosts import split_host


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def is_public_suffix(name: str) -> bool:
    """Whether strangers register names right under this one, as under `com` or `github.io`."""
    return name != "localhost" and not is_address(name) and _suffixes().privatesuffix(name) is None


def is_public_name(name: str) -> bool:
    """Whether it could be in the public DNS, as `wiki`, `wiki.corp` and `db.internal` could not."""
    ends_in_a_known_suffix = _suffixes().publicsuffix(name, accept_unknown=False) is not None
    return "." in name and ends_in_a_known_suffix and not name.endswith(".arpa")


def registrable_domain(host: str) -> str:
    """`google.com` for `mail.google.com`, given a host or a URL.

    IP addresses, `localhost`, bare suffixes and text that is no host stand for themselves.
    """
    try:
        name, _ = split_host(host)
    except ValueError:
        return host
    return name if is_address(name) else _suffixes().privatesuffix(name) or name
