"""A bounded queue that shares its places fairly among tokens."""

import asyncio
from collections import deque

from skillcell.errors import Reason, SkillcellError

# Its result says whether the run got a place or lost its spot in the queue.
Ticket = asyncio.Future[bool]

_LIGHT_BYTES = 1024 * 1024  # Runs this small need only a place.
_MEMORY_BYTES = 256 * 1024 * 1024


def overloaded() -> SkillcellError:
    return SkillcellError(
        Reason.OVERLOADED, "The queue is full, and nothing was started", "Try again shortly"
    )


class FairQueue:
    """Tokens take turns at free places. When the queue is full, the token with the most runs
    waiting gives up its newest spot to one with fewer, so a burst cannot shut others out.

    The runs that have a place also share `memory` for their files. One that needs more than all of it
    runs when no other large one does.
    """

    def __init__(self, places: int, spots: int, memory: int = _MEMORY_BYTES) -> None:
        self._places = places
        self._spots = spots
        self._memory = memory
        self._lines: dict[str, deque[Ticket]] = {}
        self._holders: set[Ticket] = set()
        self._weights: dict[Ticket, int] = {}

    @property
    def running(self) -> int:
        return len(self._holders)

    @property
    def waiting(self) -> int:
        return sum(map(len, self._lines.values()))

    def join(self, key: str) -> Ticket:
        """It gets no place before `ready`."""
        if self.running + self.waiting >= self._places + self._spots:
            longest = max(self._lines.values(), key=len, default=deque())
            if len(longest) <= len(self._lines.get(key, ())) + 1:
                raise overloaded()
            longest.pop().set_result(False)
        ticket: Ticket = asyncio.get_running_loop().create_future()
        self._lines.setdefault(key, deque()).append(ticket)
        return ticket

    def ready(self, ticket: Ticket, weight: int) -> None:
        """`weight` is the bytes that the run will keep in memory."""
        self._weights[ticket] = min(weight, self._memory) if weight > _LIGHT_BYTES else 0
        self._fill_places()

    def leave(self, key: str, ticket: Ticket) -> None:
        self._holders.discard(ticket)
        self._weights.pop(ticket, None)
        if ticket in (line := self._lines.get(key, deque())):
            line.remove(ticket)
            if not line:
                del self._lines[key]
        self._fill_places()

    def _fill_places(self) -> None:
        while self.running < self._places and (chosen := self._next()):
            key, ticket = chosen
            line = self._lines.pop(key)
            line.remove(ticket)
            if line:
                self._lines[key] = line
            self._holders.add(ticket)
            ticket.set_result(True)

    def _next(self) -> tuple[str, Ticket] | None:
        free = self._memory - sum(self._weights[ticket] for ticket in self._holders)
        for key, line in self._lines.items():
            for ticket in line:
                if (weight := self._weights.get(ticket)) is None:
                    continue
                if weight <= free:
                    return key, ticket
                free = 0  # Only light runs may pass it, or it might never have its turn.
        return None
