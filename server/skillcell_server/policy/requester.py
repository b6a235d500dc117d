"""The run or browse on whose behalf a session works, and how to reach whoever started it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from skillcell.errors import SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_WARNING, Event
from skillcell_server.policy.caller import Caller


@dataclass(frozen=True)
class Requester:
    id: str  # of the run or the browse
    name: str  # the skill's, or "browse"
    digest: str  # empty for a browse
    caller: Caller
    slot: str
    locale: str
    unattended: bool
    emit: Callable[[Event], None]
    # Stops the requester's clock, and yields the seconds that a person may take.
    waiting: Callable[[], AbstractContextManager[float]]
    # A person said no, or nothing. That ends a run; a browse goes on.
    turned_down: Callable[[SkillcellError], None]

    def warn(self, message: str) -> None:
        self.emit(Event(kind=EVENT_KIND_WARNING, message=message))
