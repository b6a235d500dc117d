"""Who is at the browser, and what they were granted."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_WARNING, Event
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.engine import NetworkRules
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


@dataclass(frozen=True)
class SessionPlan:
    rules: NetworkRules
    scopes: frozenset[str]
    profile: bool = False
    login: str | None = None
    login_marker: str | None = None
    secrets: tuple[str, ...] | None = ()  # None means every stored secret
    read_only: bool = False
    confirm_each: bool = False
    on_page: Callable[[str], None] = lambda _url: None
    on_step: Callable[[Step], None] | None = None


def checked_slot(slot: str) -> str:
    if slot and not re.fullmatch(r"\w[\w.@+ -]{0,99}", slot):
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"{slot[:100]!r} is not a slot name",
            "Use up to 100 letters, digits and . _ - @ +",
        )
    return slot or "default"
