"""Tells the caller where the browser goes: the first page, and each change of registrable domain."""

from collections.abc import Callable
from urllib.parse import urlsplit

from skillcell.v1.common_pb2 import EVENT_KIND_NAVIGATED, Event
from skillcell_server.policy.domains import registrable_domain


class Announcer:
    def __init__(self, emit: Callable[[Event], None], *, replay: bool) -> None:
        self._aside = " (from the recording)" if replay else ""
        self._emit = emit
        self._site = ""

    def arrived(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            return
        site, previous = registrable_domain(parts.hostname), self._site
        if site != previous:
            self._site = site
            message = f"Now on {site}, after {previous}" if previous else f"Visiting {site}"
            # The query and the user part may hold credentials.
            shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
            self._emit(
                Event(
                    kind=EVENT_KIND_NAVIGATED,
                    message=message + self._aside,
                    details={"site": site, "url": shown},
                )
            )
