"""Patterns for the address of a page: `[HOST]/PATH[?NAME=VALUE&…][#/ROUTE]`. Pure.

`*` is one segment or a query's value, and `**` is any number of segments. Other query fields may be present.
"""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

ANY, ANY_DEPTH = "*", "**"


def page_segments(url: str) -> list[str]:
    """Of the path, and then of the route that a single-page application keeps behind `#/`."""
    address, _, fragment = url.partition("#")
    path = re.sub(r"^([a-z]+://)?[^/]*", "", address.partition("?")[0])
    route = fragment.partition("?")[0] if fragment.startswith(("/", "!/")) else ""
    segments = [re.sub(r";.*", "", segment) for segment in path.strip("/").split("/") if segment]
    return segments + (["#", *filter(None, route.lstrip("!").split("/"))] if route.strip("!/") else [])


def page_query(url: str) -> list[tuple[str, str]]:
    queries = (part.partition("?")[2] for part in url.split("#", 1))
    return [pair for query in queries for pair in parse_qsl(query, keep_blank_values=True)]


def match_page(pattern: str, url: str) -> list[str] | None:
    """What stood at each wildcard of the path, or None if the address is another."""
    host = re.sub(r"^[a-z]+://", "", pattern).partition("/")[0]
    if not url.startswith("http") or (
        host and host.lower() != urlsplit(url).netloc.rpartition("@")[2].lower()
    ):
        return None
    query = page_query(url)
    for name, value in page_query(pattern):
        if not any(name == key and value in (ANY, given) for key, given in query):
            return None
    wanted, found = page_segments(pattern), [unquote(segment) for segment in page_segments(url)]
    if ANY_DEPTH in wanted and len(found) >= len(wanted) - 1:
        start = wanted.index(ANY_DEPTH)
        end = start + len(found) - len(wanted) + 1
        found[start:end] = ["/".join(found[start:end])]
    if len(wanted) != len(found):
        return None
    pairs = list(zip(wanted, found, strict=True))
    if any(one not in (ANY, ANY_DEPTH) and unquote(one) != segment for one, segment in pairs):
        return None
    return [segment for one, segment in pairs if one in (ANY, ANY_DEPTH)]
