"""A session's latest writes, each with its fate and the site's answer. It is kept in memory only."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

from skillcell_server.policy.fates import Fate
from skillcell_server.policy.write import Write

_MAX_ENTRIES = 1000
_MAX_KEPT_BYTES = 8 * 2**20


@dataclass(eq=False)
class JournalEntry:
    write: Write | None = field(repr=False)
    """In the clear. None once it has been dropped to make room."""
    method: str
    shown_url: str
    page_url: str = ""
    command: str = ""
    """Empty between commands."""
    position: int = -1
    """The audit position of that command, or else of the latest one."""
    touched: bool = True
    is_beacon: bool = False
    is_navigation: bool = False
    own_site: bool = True
    fate: Fate = Fate.HELD
    status: int | None = None
    """None until the site has answered, and 0 if the request failed."""
    redirect: str = ""
    number: int = 0
    at: float = field(default_factory=time.time)

    @property
    def is_over(self) -> bool:
        return self.status is not None or not (self.fate.goes or self.fate is Fate.HELD)


class WriteJournal:
    def __init__(self) -> None:
        self.count = 0
        self._entries: deque[JournalEntry] = deque(maxlen=_MAX_ENTRIES)
        self._with_body: deque[JournalEntry] = deque()
        self._kept_bytes = 0
        self._changed = asyncio.Event()

    @property
    def dropped(self) -> int:
        return self.count - len(self._entries)

    def since(self, mark: int) -> list[JournalEntry]:
        """`mark` is an earlier value of `count`."""
        return [entry for entry in self._entries if entry.number >= mark] if mark < self.count else []

    def add(self, entry: JournalEntry) -> None:
        entry.number, self.count = self.count, self.count + 1
        self._entries.append(entry)
        if entry.write and (size := _size(entry)) > _MAX_KEPT_BYTES // 4:
            # One upload must not push out all else. Its fields still say what it was.
            entry.write = replace(entry.write, data=b"") if size - len(entry.write.data) < 2**20 else None
        self._with_body.append(entry)
        self._kept_bytes += _size(entry)
        while self._kept_bytes > _MAX_KEPT_BYTES or len(self._with_body) > _MAX_ENTRIES:
            oldest = self._with_body.popleft()
            self._kept_bytes -= _size(oldest)
            oldest.write = None

    def note_fate(self, entry: JournalEntry, fate: Fate) -> None:
        entry.fate = fate
        self._changed.set()

    def note_answer(self, entry: JournalEntry, status: int, redirect: str = "") -> None:
        entry.status, entry.redirect = status, redirect
        self._changed.set()

    async def answered(self, entries: Collection[JournalEntry], seconds: float) -> bool:
        """Waits until each has a status or did not go. The time starts again after one was held."""

        def is_held() -> bool:
            return any(entry.fate is Fate.HELD for entry in entries)

        def all_over() -> bool:
            return all(entry.is_over for entry in entries)

        await self._until(lambda: not is_held())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._until(all_over), seconds)
        return all_over()

    async def _until(self, done: Callable[[], bool]) -> None:
        while not done():
            self._changed.clear()
            await self._changed.wait()


def _size(entry: JournalEntry) -> int:
    if not (write := entry.write):
        return 0
    return len(write.url) + len(write.data) + sum(len(one.name) + len(one.value) for one in write.fields)
