"""A browse's HAR file, and the part of it that belongs to some of its steps."""

import json
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote, quote_plus, urldefrag, urljoin

from skillcell_server.authoring.flow import SAVES_FILES
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.recording.compact import compact_har, is_code, with_bodies_changed
from skillcell_server.browser.recording.recording import REDACTED

Entry = dict[str, Any]

_DECORATION = ("image/", "font/", "video/", "audio/")

_SHORTEST_TELLING_VALUE = 12
_LARGEST_DECORATION = 16 * 1024


class BrowseTraffic:
    def __init__(self, har: bytes) -> None:
        self._log = json.loads(har)["log"]
        self._entries: list[Entry] = self._log["entries"]
        self._came_from: dict[str, list[str]] = {}
        for entry in self._entries:
            if location := entry["response"]["redirectURL"]:
                source = _url(entry)
                self._came_from.setdefault(resolved(source, location), []).append(source)

    def is_plain_page(self, url: str) -> bool:
        """Reached by a GET and no redirect, where following a link that changes something has either."""
        page = urldefrag(url).url
        posted = any(_url(e) == page and e["request"]["method"] != "GET" for e in self._entries)
        return not posted and page not in self._came_from

    def hops_to(self, url: str) -> list[str]:
        """The URL, and those that redirected to it."""
        hops = [urldefrag(url).url]
        for hop in hops:
            hops += [source for source in dict.fromkeys(self._came_from.get(hop, ())) if source not in hops]
        return hops

    def fixture(self, steps: Sequence[Step], numbers: Collection[int], first_page: str | None) -> bytes:
        """What the steps of these numbers loaded. `first_page` stands for the steps before them."""
        moves = [(step.began_at, n) for n, step in enumerate(steps, 1) if _is_move(step)]
        starts = [start for start, _ in moves]

        def number_of(entry: Entry) -> int:
            # A HAR file's times are cut to the millisecond.
            at = datetime.fromisoformat(entry["startedDateTime"]).timestamp() + 0.001
            return moves[max(bisect_right(starts, at) - 1, 0)][1] if moves else 0

        owners = [number_of(entry) for entry in self._entries]
        wanted = set(numbers)
        if first_page:
            first, page = min(numbers), urldefrag(first_page).url
            loads = [n for n, e in zip(owners, self._entries, strict=True) if n < first and _url(e) == page]
            wanted.update(range(loads[-1] if loads else 1, first))
        have = {_url(entry) for n, entry in zip(owners, self._entries, strict=True) if n in wanted}
        # A script or style that a dropped page loaded may have come from the cache for a kept one.
        entries = [
            entry
            for n, entry in zip(owners, self._entries, strict=True)
            if n in wanted or (is_code(entry) and _url(entry) not in have)
        ]
        if not any(steps[number - 1].command in SAVES_FILES for number in numbers):
            entries = [_lightened(entry) for entry in entries]
        return compact_har({**self._log, "entries": entries})


def without_values(har: bytes, values: Iterable[str]) -> bytes:
    """The recorder knows a credential by its field's name, and so misses it where a page repeats it."""
    spellings = [
        spelt.encode()
        for value in values
        if len(value) >= _SHORTEST_TELLING_VALUE
        for spelt in {
            value,
            json.dumps(value, ensure_ascii=False)[1:-1],
            quote_plus(value),
            quote(value, safe=""),
        }
    ]

    def cleaned(data: bytes) -> bytes:
        for spelt in spellings:
            data = data.replace(spelt, REDACTED.encode())
        return data

    return cleaned(with_bodies_changed(har, cleaned)) if spellings else har


def _is_move(step: Step) -> bool:
    """Whether it can be what made the browser load something."""
    return not step.looks_only and step.command != "wait"


def _url(entry: Entry) -> str:
    return str(entry["request"]["url"]).partition("#")[0]


def resolved(base: str, location: str) -> str:
    try:
        return urldefrag(urljoin(base, location)).url
    except ValueError:
        return location


def _lightened(entry: Entry) -> Entry:
    content = entry["response"]["content"]
    if not content["mimeType"].startswith(_DECORATION) or content["size"] <= _LARGEST_DECORATION:
        return entry
    empty = {"size": 0, "mimeType": content["mimeType"], "text": ""}
    return {**entry, "response": {**entry["response"], "content": empty}}
