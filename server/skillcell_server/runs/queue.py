"""A bounded queue that shares its places fairly among tokens."""

import asyncio
from collections import deque

from skillcell.errors import Reason, SkillcellError

# Its result says whether the run got a place or lost its spot in the queue.
Ticket = asyncio.Future[bool]


def overloaded() -> SkillcellError:
    return SkillcellError(
        Reason.OVERLOADED, "The queue is full, and nothing was started", "Try again shortly"
    )


class FairQueue:
    """Tokens take turns at free places. When the queue is full, the token with the most runs
    waiting gives up its newest spot to one with fewer, so a burst cannot shut others out."""

    def __init__(self, places: int, spots: int) -> None:
        self._places = places
        self._spots = spots
        self._lines: dict[str, deque[Ticket]] = {}
        self._holders: set[Ticket] = set()

    @property
    def running(self) -> int:
        return len(self._holders)

    @property
    def waiting(self) -> int:
        return sum(map(len, self._lines.values()))

    def join(self, key: str) -> Ticket:
        ticket: Ticket = asyncio.get_running_loop().create_future()
        if self.running < self._places:
            self._admit(ticket)
            return ticket
        if self.waiting >= self._spots:
            longest = max(self._lines.values(), key=len, default=deque())
            if len(longest) <= len(self._lines.get(key, ())) + 1:
                raise overloaded()
            longest.pop().set_result(False)
        self._lines.setdefault(key, deque()).append(ticket)
        return ticket

    def leave(self, key: str, ticket: Ticket) -> None:
        self._holders.discard(ticket)
        if ticket in (line := self._lines.get(key, deque())):
            line.remove(ticket)
            if not line:
                del self._lines[key]
        while self._lines and self.running < self._places:
            turn = next(iter(self._lines))
            line = self._lines.pop(turn)
            self._admit(line.popleft())
            if line:
                self._lines[turn] = line

    def _admit(self, ticket: Ticket) -> None:
        self._holders.add(ticket)
        ticket.set_result(True)
