"""Reading the files in which browsers, extensions and tools export a signed-in state.

No message here quotes a value.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host, split_host
from skillcell_server.base.saved_files import decode_text, load_json
from skillcell_server.policy.domains import is_address, is_public_suffix, registrable_domain
from skillcell_server.policy.sites import web_target
from skillcell_server.profiles.state import (
    CROSS_SITE_ANCESTOR,
    SESSION,
    Item,
    ProfileState,
    StateKey,
    cookie_key,
)

_HINT = "export it again as Playwright storage state, Netscape cookies.txt or a cookie extension's plain JSON"
_NETSCAPE_COLUMNS = ("domain", "subdomains", "path", "secure", "expires", "name", "value")
# Field names of the usual exporters, in lower case and without spaces or underscores.
_ALIASES = {
    "domain": ("domain", "host", "hostraw", "hostkey", "url"),
    "name": ("name", "nameraw"),
    "value": ("value", "contentraw"),
    "path": ("path", "pathraw"),
    "expires": ("expiresraw", "expirationdate", "expires", "expiry", "expiration", "expiresutc"),
    "secure": ("secure", "issecure", "sendforraw"),
    "httpOnly": ("httponly", "ishttponly", "httponlyraw"),
    "hostOnly": ("hostonly", "thisdomainonlyraw"),
    "sameSite": ("samesite", "samesiteraw"),
    "session": ("session",),
    "subdomains": ("subdomains",),
    "partition": ("partitionkey",),
    "crossSite": ("hascrosssiteancestor", "crhascrosssiteancestor"),
}
_SAME_SITE = {"strict": "Strict", "lax": "Lax", "none": "None", "norestriction": "None"}
_SAME_SITE_UNSET = ("", "unspecified", "unset", "default")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}
_LAST_SECOND = 253402300799  # Of the year 9999.
_SECONDS_FROM_1601 = 11644473600
_LONGEST_COOKIE = 4096
_MOST_WARNINGS = 20


@dataclass(frozen=True)
class Imported:
    state: ProfileState
    warnings: list[str]


class _Unusable(Exception):
    """A well-formed cookie that no browser would keep. One of these should not stop a whole export."""


def read_cookie_file(data: bytes, name: str, now: float) -> Imported:
    text = decode_text(data, name, _HINT)
    if text.lstrip().startswith(("{", "[", "//", "/*")):
        cookies, origins = _json_parts(load_json(data, name, _HINT), name)
    else:
        cookies, origins = list(_netscape_cookies(text, name)), []
    items: dict[StateKey, Item] = {}
    warnings: list[str] = []
    for read, entries in ((_cookie, cookies), (_origin, origins)):
        for place, given in entries:
            try:
                key, item = read(given)
            except ValueError as error:
                raise SkillcellError(Reason.BAD_FILE, f"{name}, {place}: {error}", _HINT) from None
            except _Unusable as error:
                warnings.append(f"{name}, {place} is left out: {error}")
                continue
            if items.get(key, item) != item:
                warnings.append(f"{name}, {place} replaces an earlier entry of the same name and site")
            items[key] = item
    state = ProfileState(items).unexpired(now)
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [f"{len(warnings) - _MOST_WARNINGS} more warnings are left out"]
    if expired := len(items) - len(state.items):
        warnings.append(f"{expired} of the cookies had expired")
    if not state.items:
        cause = f"nothing that can be used: {warnings[-1]}" if warnings else "no cookies"
        raise SkillcellError(Reason.BAD_FILE, f"{name} holds {cause}", "sign in, then export it again")
    return Imported(state, warnings)


def _json_parts(document: Any, name: str) -> tuple[list[tuple[str, Any]], list[tuple[str, Any]]]:
    parts = {"cookies": document} if isinstance(document, list) else document
    parts = {_plain(key): value for key, value in parts.items()} if isinstance(parts, dict) else {}
    if "name" in parts and "value" in parts:
        parts = {"cookies": [document]}
    cookies, origins = parts.get("cookies") or [], parts.get("origins") or []
    if not (
        parts.keys() & {"cookies", "origins"} and isinstance(cookies, list) and isinstance(origins, list)
    ):
        cause = "is encrypted" if isinstance(parts.get("data"), str) else "holds no list of cookies"
        raise SkillcellError(Reason.BAD_FILE, f"{name} {cause}", _HINT)
    return (
        [(f"cookie {number}", given) for number, given in enumerate(cookies, 1)],
        [(f"origin {number}", given) for number, given in enumerate(origins, 1)],
    )


def _netscape_cookies(text: str, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, raw in enumerate(re.split(r"\r*\n|\r", text), 1):
        line = raw.strip("\ufeff \xa0").lstrip("\t")
        if line.startswith('"'):  # A spreadsheet has quoted it. Elsewhere, quotes are part of a value.
            line = "\t".join(re.sub(r'^"(.*)"$', r"\1", cell).replace('""', '"') for cell in line.split("\t"))
        line, marks = re.subn(r"(?i)^#httponly_", "", line)
        if not line or line.startswith("#"):
            continue
        fields = [field.strip(" \xa0") for field in line.rstrip("\t").split("\t")]
        if len(fields) < 6:  # An editor or a paste has turned tabs into spaces.
            fields = line.split(maxsplit=6)
        if len(fields) not in (6, 7):
            cause = f"a cookies.txt line has 7 fields, and this has {len(fields)}"
            if re.match(r"(?i)(cookie: *)?[^\s=]+=", line):
                cause = "this is a Cookie header, which does not say whose cookies they are"
            raise SkillcellError(Reason.BAD_FILE, f"{name}, line {number}: {cause}", _HINT)
        yield (
            f"line {number}",
            {"httpOnly": bool(marks), **dict(zip(_NETSCAPE_COLUMNS, fields, strict=False))},
        )


def _plain(word: str) -> str:
    return re.sub(r"[\s_-]", "", word).lower()


def _cookie(given: object) -> tuple[StateKey, Item]:
    if not isinstance(given, dict):
        raise ValueError("it is not an object")
    spelt = {_plain(key): value for key, value in given.items() if value is not None}
    fields = {
        field: spelt[alias]
        for field, aliases in _ALIASES.items()
        for alias in reversed(aliases)
        if alias in spelt
    }
    for needed in ("name", "domain"):
        if needed not in fields:
            raise ValueError(f"it has no `{needed}`")
    name, value, path = (_text(fields, field).strip(" ") for field in ("name", "value", "path"))
    path = path or "/"
    secure = _flag(fields, "secure") or name.lower().startswith(("__secure-", "__host-"))
    cookie = {
        "name": name,
        "value": value,
        "domain": _domain(fields, name),
        "path": path,
        "expires": SESSION if _flag(fields, "session") else _expiry(fields.get("expires", "")),
        "httpOnly": _flag(fields, "httpOnly"),
        "secure": secure,
        "sameSite": _same_site(fields, secure),
    }
    cookie |= _partition(fields, str(cookie["domain"]))
    if not path.startswith("/"):
        raise ValueError("its path does not start with /")
    if "=" in name or re.search(r"[\x00-\x1f\x7f;\ud800-\udfff]", name + value + path) or not name + value:
        raise _Unusable("its name or value is not one that a cookie can have")
    if len((name + value).encode()) > _LONGEST_COOKIE:
        raise _Unusable(f"a cookie holds at most {_LONGEST_COOKIE:,} bytes")
    return cookie_key(cookie), cookie


def _partition(fields: Mapping[str, Any], domain: str) -> Item:
    """The browser sends a partitioned cookie only where both parts of its key fit."""
    site = fields.get("partition")
    if isinstance(site, dict):
        key = {_plain(name): value for name, value in site.items() if value is not None}
        site = key.get("toplevelsite") or key.get("sourceorigin")
        if "hascrosssiteancestor" in key:
            fields = {"crossSite": key["hascrosssiteancestor"]}
    if not site:
        return {}
    if not isinstance(site, str) or web_target(site) is None:
        raise _Unusable("its partition is no http or https site")
    top = registrable_domain(site)
    is_foreign = top != registrable_domain(domain.removeprefix("."))
    return {
        "partitionKey": f"{site.strip().partition(':')[0].lower()}://{join_host(top, None)}",
        CROSS_SITE_ANCESTOR: is_foreign or _flag(fields, "crossSite"),
    }


def _text(fields: Mapping[str, Any], field: str) -> str:
    value = fields.get(field, "")
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError(f"its `{field}` is not text")
    return str(value)


def _flag(fields: Mapping[str, Any], field: str) -> bool:
    word = str(fields.get(field, "")).strip().lower()
    if word not in _FLAGS:
        raise ValueError(f"its `{field}` is neither true nor false")
    return _FLAGS[word]


def _domain(fields: Mapping[str, Any], cookie_name: str) -> str:
    written = re.sub(r"^\w+://", "", _text(fields, "domain").strip())
    shared = written.startswith(".") or _flag(fields, "subdomains")
    if "hostOnly" in fields:
        shared = not _flag(fields, "hostOnly")
    try:
        host, _ = split_host(written.removeprefix("."))
    except ValueError:
        raise _Unusable("its domain is not a host") from None
    if is_address(host) or host == "localhost" or cookie_name.lower().startswith("__host-"):
        return join_host(host, None)
    if shared and is_public_suffix(host):
        raise _Unusable(f"every site under {host} would get it")
    return f".{host}" if shared else host


def _same_site(fields: Mapping[str, Any], secure: bool) -> str:
    word = _plain(_text(fields, "sameSite"))
    if word not in _SAME_SITE and word not in _SAME_SITE_UNSET:
        raise ValueError("its `sameSite` is not Strict, Lax or None")
    chosen = _SAME_SITE.get(word, "Lax")
    # Firefox exports "no restriction" for cookies that Chromium would then drop.
    return "Lax" if chosen == "None" and not secure else chosen


def _expiry(given: object) -> float:
    text = str(given).strip()
    if text.lower() in ("", "session"):
        return SESSION
    if not re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]{1,2})?", text):
        return _date(text)
    seconds = float(text)
    if seconds > 1e16:  # Chromium's own database counts microseconds from 1601.
        seconds = seconds / 1e6 - _SECONDS_FROM_1601
    elif seconds > _LAST_SECOND:
        seconds /= 1e3 if seconds < 1e15 else 1e6
    return SESSION if seconds <= 0 else min(seconds, _LAST_SECOND)


def _date(text: str) -> float:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(text)
        except (ValueError, OverflowError):
            continue
        return min(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0), _LAST_SECOND)
    raise ValueError("its expiry is neither seconds since 1970 nor a date such as 2030-01-31T12:00:00Z")


def _origin(given: object) -> tuple[StateKey, Item]:
    fields = {_plain(key): value for key, value in given.items()} if isinstance(given, dict) else {}
    if not isinstance(fields.get("origin"), str):
        raise ValueError("it has no `origin`")
    if (target := web_target(fields["origin"])) is None:
        raise _Unusable("it is no http or https origin")
    scheme = fields["origin"].strip().partition(":")[0].lower()
    usual_port = 443 if scheme == "https" else 80
    origin = f"{scheme}://{join_host(target[0], None if target[1] == usual_port else target[1])}"
    entries, databases = fields.get("localstorage") or [], fields.get("indexeddb") or []
    if not _lists_objects(entries, "name", "value") or not _lists_objects(databases, "name", "stores"):
        raise ValueError("its `localStorage` or `indexedDB` is not as Playwright writes it")
    stored = [{"name": _text(entry, "name"), "value": _text(entry, "value")} for entry in entries]
    return StateKey(False, origin), {"origin": origin, "localStorage": stored, "indexedDB": databases}


def _lists_objects(given: object, *fields: str) -> bool:
    return isinstance(given, list) and all(
        isinstance(each, dict) and all(field in each for field in fields) for each in given
    )
