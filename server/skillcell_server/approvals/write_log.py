"""One session's log of writes. A page decides how many there are, so past a limit they are only counted."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from skillcell_server.approvals.write_details import shown_url
from skillcell_server.store.history import History
from skillcell_server.store.schema import storable
from skillcell_server.store.writes import WriteLine

MOST_LISTED = 1000
MOST_BLOCKED_ENDPOINTS = 100  # apart from the rest, so that beacons cannot crowd out what was sent
_COUNTED_FATES = ("beacon", "third-party", "blocked")
_LONGEST_METHOD = 40
_LONGEST_URL = 500


class WriteLog:
    def __init__(self, owner_id: str, history: History, redact: Callable[[str], str]) -> None:
        self._owner_id = owner_id
        self._history = history
        self._redact = redact
        self._lines = 0
        self._listed: Counter[bool] = Counter()  # by whether they are blocked
        self._counting: dict[tuple[str, str, str], WriteLine] = {}

    def note(self, method: str, url: str, fate: str, *, sent: bool, command: str = "", at: float = 0) -> None:
        blocked = fate in _COUNTED_FATES
        method = storable(self._redact(method)[:_LONGEST_METHOD])
        url = storable(shown_url(url, self._redact))
        if len(url) > _LONGEST_URL:
            url = url[:_LONGEST_URL] + "…"
        if (method, url, fate) not in self._counting:
            if self._listed[blocked] < (MOST_BLOCKED_ENDPOINTS if blocked else MOST_LISTED):
                self._listed[blocked] += 1
            else:
                method = url = command = ""
        if earlier := self._counting.get((method, url, fate)):
            line = replace(earlier, times=earlier.times + 1)
        else:
            line = WriteLine(
                self._owner_id, self._lines, at or time.time(), method, url, str(fate), sent, command
            )
            self._lines += 1
        if blocked or not method:
            self._counting[method, url, fate] = line
        self._history.log_write(line)
