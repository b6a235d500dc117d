"""Which answers fit which request, and what a person is told about one that does not fit."""

from typing import Protocol

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.consent import Decision

_DECISIONS = {
    (True, False, False, False): Decision.ONCE,
    (True, True, False, False): Decision.ALWAYS,
    (True, False, True, False): Decision.UNTIL_CLOSED,
    (False, False, False, True): Decision.BLOCK,
    (False, False, False, False): Decision.NO,
}


class Answerable(Protocol):
    """A stored request for approval."""

    @property
    def id(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def grant_id(self) -> str: ...
    @property
    def block_rule(self) -> str: ...
    @property
    def browse(self) -> str: ...


def decision_of(*, approve: bool, always: bool, until_closed: bool, block: bool) -> Decision:
    if decision := _DECISIONS.get((approve, always, until_closed, block)):
        return decision
    raise SkillcellError(
        Reason.BAD_USAGE,
        "This answer contradicts itself",
        "Only a yes can have `always` or `until_closed`, and not both. Only a no can have `block`",
    )


def require_offered(request: Answerable, decision: Decision) -> None:
    if decision in (Decision.ONCE, Decision.NO) or (decision is Decision.BLOCK and request.block_rule):
        return
    hint = f"Answer it with `skillcell approve {request.id}` or `skillcell deny {request.id}`"
    if request.kind == "write" and (decision is Decision.BLOCK or not request.grant_id):
        fault = "No rule can describe this write, so that answer cannot be kept"
    elif decision is Decision.BLOCK:
        fault = "Only a held write can be answered with --block"
    elif decision is Decision.UNTIL_CLOSED and not request.browse:
        fault = "Only a write in a browse can be allowed with --until-closed"
    elif decision is Decision.ALWAYS and request.browse:
        fault = (
            "A browse's write cannot be granted for good, since a browse has no digest to tie the grant to"
        )
        hint = f"Allow it for the rest of the browse: skillcell approve {request.id} --until-closed"
    elif not request.grant_id:
        fault = "Only a skill's action or write, or a browse's use of a profile, can be granted for good"
        hint = "Answer it once, without --always"
    else:
        return
    raise SkillcellError(Reason.BAD_USAGE, fault, hint)
