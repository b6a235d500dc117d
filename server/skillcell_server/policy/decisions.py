"""Which answers fit which request, and what a person is told about one that does not fit."""

from dataclasses import replace

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.consent import Decision, Question, grant_id
from skillcell_server.store.approvals import Request

_DECISIONS = {
    (True, False, False, False): Decision.ONCE,
    (True, True, False, False): Decision.ALWAYS,
    (True, False, True, False): Decision.UNTIL_CLOSED,
    (False, False, False, True): Decision.BLOCK,
    (False, False, False, False): Decision.NO,
}


def decision_of(*, approve: bool, always: bool, until_closed: bool, block: bool) -> Decision:
    if decision := _DECISIONS.get((approve, always, until_closed, block)):
        return decision
    raise SkillcellError(
        Reason.BAD_USAGE,
        "This answer contradicts itself",
        "Only a yes can have `always` or `until_closed`, and not both. Only a no can have `block`",
    )


def as_blocking(request: Request) -> Request:
    """The request as the grant that blocks its endpoint describes it."""
    question = Question("write", request.action, request.block_rule, request.url)
    return replace(
        request, name=request.block_rule, grant_id=grant_id(question, request.digest, request.owner)
    )


def require_offered(request: Request, decision: Decision) -> None:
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
