"""Resolving a link as Chromium's `URL.parse` does. `urljoin` neither escapes nor tidies as it does."""

import re
from urllib.parse import quote

from skillcell.fetched.faults import Unreadable

_BLANK = "".join(map(chr, range(0x21)))
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F)))
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):")
_PARTS = re.compile(r"([^?#]*)(\?[^#]*)?(#.*)?", re.DOTALL)
_ABSOLUTE = re.compile(r"(\w+)://([^/]*)(/[^?#]*)(\?[^#]*)?")
_AUTHORITY = re.compile(r"([\w.~-]+(?::[\w.~-]+)?@)?([\w.-]+|\[::1\])(?::([0-9]{0,5}))?")
_ENDS_IN_NUMBER = re.compile(r"(^|\.)(\d+|0x[0-9a-f]*)\.?$")
_PLAIN_ADDRESS = re.compile(r"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}")
_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21}


def _all_but(escaped: str) -> str:
    return "".join(character for character in _PRINTABLE if character not in escaped)


_IN_PATH, _IN_QUERY, _IN_FRAGMENT = _all_but('"<>`{}^|'), _all_but("\"<>'"), _all_but('"<>`')


def resolve(link: str, base: str = "") -> str:
    """`base` is itself a result of this function, with http or https."""
    text = link.strip(_BLANK).replace("\t", "").replace("\n", "").replace("\r", "")
    scheme, host, base_path, base_query = found.groups("") if (found := _ABSOLUTE.match(base)) else [""] * 4
    named = _SCHEME.match(text)
    parts = _PARTS.fullmatch(text, named.end() if named else 0)
    assert parts
    path, query, fragment = parts.groups("")
    fragment = fragment and quote(fragment, _IN_FRAGMENT)
    own_scheme = named[1].lower() if named else scheme
    if own_scheme not in _PORTS:
        is_plain = re.fullmatch(r"//[\w.-]+(/[\w-][\w.-]*)*/?", path, re.ASCII)
        if not named or own_scheme == "file" or (path.startswith("/") and not is_plain) or path.endswith(" "):
            raise _odd(link)
        return f"{own_scheme}:{quote(path, _PRINTABLE + ' ')}{quote(query, _IN_QUERY)}{fragment}"
    path = path.replace("\\", "/")
    if own_scheme != scheme or path.startswith("//"):
        authority, _, path = path.lstrip("/").partition("/")
        if not authority:
            return link  # It is no URL, and `extract` gives such a value as it stands.
        host, path = _host(authority, own_scheme, link), f"/{path}"
    elif not path:
        path, query = base_path, query or base_query
    elif not path.startswith("/"):
        path = base_path[: base_path.rindex("/") + 1] + path
    return f"{own_scheme}://{host}{_tidy(quote(path, _IN_PATH))}{quote(query, _IN_QUERY)}{fragment}"


def path_and_query(url: str) -> tuple[str, str]:
    """What a browser would ask the host of an absolute URL for. Bytes that were not UTF-8 are kept."""
    parts = _PARTS.fullmatch(re.sub(r"[\t\n\r]", "", url.strip(_BLANK)))
    assert parts
    path = "/" + parts[1].replace("\\", "/").partition(":")[2].lstrip("/").partition("/")[2]
    query = quote((parts[2] or "")[1:], _IN_QUERY, errors="surrogateescape")
    return _tidy(quote(path, _IN_PATH, errors="surrogateescape")), query


def _host(authority: str, scheme: str, link: str) -> str:
    if not (found := _AUTHORITY.fullmatch(authority)):
        raise _odd(link)
    user, name, port = found[1] or "", found[2].lower(), int(found[3] or _PORTS[scheme])
    if not name.isascii():
        # Python has the older rules for such names. They agree with today's on these letters.
        if not re.fullmatch(r"[a-z0-9.à-öø-ÿа-я一-龥-]+", name) or ".." in name or len(name) > 40:
            raise _odd(link)
        name = name.encode("idna").decode() if name[0] != "." else ""
    is_odd_number = _ENDS_IN_NUMBER.search(name) and not _PLAIN_ADDRESS.fullmatch(name)
    if not name or is_odd_number or port > 65535 or not user.isascii():
        raise _odd(link)
    return user + name + ("" if port == _PORTS[scheme] else f":{port}")


def _tidy(path: str) -> str:
    if "/." not in path and "/%2" not in path:
        return path
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        dots = segment.lower().replace("%2e", ".")
        if dots == "..":
            del kept[-1:]
        elif dots != ".":
            kept.append(segment)
    return "/" + "/".join(kept + [""] * (dots in (".", "..")))


def _odd(link: str) -> Unreadable:
    return Unreadable(f"the link {link[:80]!r} has a rare form")
