"""Which cookies a site may set, and which a request carries, where no browser decides it (RFC 6265)."""

import re
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import urlsplit

from skillcell.hosts import join_host
from skillcell_server.policy.addresses import is_loopback_name, plain_address
from skillcell_server.policy.domains import is_address, is_public_suffix, registrable_domain

_MAX_BYTES = 4096
_LONGEST_LIFE_SECONDS = 400 * 86400
_SESSION, _LONG_AGO = -1, 1
_UNSENDABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


def cookie_from(header: str, url: str, now: float) -> dict[str, Any] | None:
    """A `Set-Cookie` in the shape of Playwright's storage state, or None if a browser would refuse it.

    A cookie that the site removes comes with an `expires` in the past.
    """
    pair, *rest = header.split(";")
    name, equals, value = (part.strip() for part in pair.partition("="))
    if not (name and equals) or _UNSENDABLE.search(name + value) or len((name + value).encode()) > _MAX_BYTES:
        return None
    said = {key.strip().lower(): text.strip() for key, _, text in (one.partition("=") for one in rest)}
    place, secure = urlsplit(url), "secure" in said
    domain = _domain(said.get("domain", "").lower().removeprefix("."), place.hostname or "")
    path = said["path"] if said.get("path", "").startswith("/") else place.path.rpartition("/")[0] or "/"
    if domain is None or (secure and not _is_trustworthy(url)):
        return None
    if not secure and (name.lower().startswith(("__secure-", "__host-")) or "partitioned" in said):
        return None
    if name.lower().startswith("__host-") and (domain.startswith(".") or said.get("path") != "/"):
        return None
    same_site = said.get("samesite", "").capitalize()
    cookie = {
        "name": name,
        "value": value,
        "domain": domain,
        "path": path,
        "expires": _expiry(said, now),
        "httpOnly": "httponly" in said,
        "secure": secure,
        "sameSite": same_site if same_site == "Strict" or (same_site == "None" and secure) else "Lax",
    }
    if "partitioned" in said:
        cookie |= {"partitionKey": _site(url), "_crHasCrossSiteAncestor": False}
    return cookie


def has_expired(cookie: Mapping[str, Any], now: float) -> bool:
    return bool(0 <= cookie.get("expires", _SESSION) <= now)


def goes_to(cookie: Mapping[str, Any], url: str) -> bool:
    """Whether a browser would send it when a person opens this URL."""
    place, domain, path = urlsplit(url), cookie["domain"].strip("[]"), cookie["path"]
    host, asked = place.hostname or "", place.path or "/"
    if not (f".{host}".endswith(domain) if domain.startswith(".") else host == domain):
        return False
    if asked != path and not asked.startswith(path if path.endswith("/") else path + "/"):
        return False
    partition = cookie.get("partitionKey")
    if partition and (partition != _site(url) or cookie.get("_crHasCrossSiteAncestor", True)):
        return False
    return not cookie.get("secure") or _is_trustworthy(url)


def _domain(named: str, host: str) -> str | None:
    """With a leading dot if subdomains get the cookie too."""
    if not named or (named == host and (is_address(host) or is_public_suffix(host) or "." not in host)):
        return join_host(host, None)
    is_own = f".{host}".endswith(f".{named}") and registrable_domain(named) == registrable_domain(host)
    return f".{named}" if is_own and not is_address(host) else None


def _expiry(said: Mapping[str, str], now: float) -> float:
    if re.fullmatch(r"-?[0-9]+", said.get("max-age", "")):
        end = now + float(said["max-age"])
    else:
        try:
            date = parsedate_tz(said.get("expires", ""))
            if date is None:
                return _SESSION
            end = mktime_tz(date)
        except (ValueError, OverflowError):
            return _SESSION
    return min(end, now + _LONGEST_LIFE_SECONDS) if end > now else _LONG_AGO


def _site(url: str) -> str:
    return f"{urlsplit(url).scheme}://{registrable_domain(url)}"


def _is_trustworthy(url: str) -> bool:
    place = urlsplit(url)
    host = place.hostname or ""
    is_loopback = plain_address(host).is_loopback if is_address(host) else is_loopback_name(host)
    return place.scheme == "https" or is_loopback
