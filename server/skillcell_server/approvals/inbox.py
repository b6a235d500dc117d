"""All that waits for an operator, as the API shows it: questions from sessions, and proposed skills."""

from typing import Protocol

from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import approval_pb2
from skillcell.v1.approval_pb2 import AnswerApprovalResponse, Approval, GetApprovalResponse
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.base.convert import timestamp
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.consent import Decision
from skillcell_server.store import approvals as stored
from skillcell_server.store.database import Database


class ProposalSource(Protocol):
    """Requests that no run waits for, kept by another part."""

    async def waiting(self) -> list[Approval]: ...

    async def decide(self, request_id: str, operator: Caller, *, approve: bool) -> Approval: ...


class Inbox:
    def __init__(
        self, approvals: ApprovalRequests, database: Database, sources: list[ProposalSource]
    ) -> None:
        self._approvals = approvals
        self._database = database
        self._sources = sources

    async def listed(self, caller: Caller, *, include_lapsed: bool = False) -> list[Approval]:
        found = [
            _approval(request)
            for request in await self._approvals.listed(caller, include_lapsed=include_lapsed)
        ]
        found += [approval for _, approval in await self._proposed(caller)]
        return sorted(found, key=lambda approval: approval.created_at.ToNanoseconds())

    async def get(self, caller: Caller, request_id: str) -> GetApprovalResponse:
        if request := await self._approvals.find(caller, request_id):
            screenshot, write = await self._approvals.attachments(request)
            return GetApprovalResponse(approval=_approval(request), screenshot=screenshot, write=write)
        _, approval = await self._find_proposed(caller, request_id)
        return GetApprovalResponse(approval=approval)

    async def answer(self, operator: Caller, request_id: str, decision: Decision) -> AnswerApprovalResponse:
        if request := await self._approvals.find(operator, request_id):
            request, grant = await self._approvals.answer(operator, request, decision)
            return AnswerApprovalResponse(approval=_approval(request), grant=_grant(grant) if grant else None)
        source, _ = await self._find_proposed(operator, request_id)
        if decision not in (Decision.ONCE, Decision.NO):
            raise SkillcellError(
                Reason.BAD_USAGE,
                "A proposal is decided once",
                "Answer it without --always, --until-closed or --block",
            )
        approve = decision is Decision.ONCE
        return AnswerApprovalResponse(approval=await source.decide(request_id, operator, approve=approve))

    async def grants(self) -> list[approval_pb2.Grant]:
        return [_grant(grant) for grant in await self._database.call(stored.all_grants)]

    async def revoke_grant(self, grant_id: str) -> None:
        if not await self._database.call(lambda db: stored.revoke_grant(db, grant_id)):
            raise SkillcellError(
                Reason.NOT_FOUND, f"There is no grant {grant_id[:64]!r}", "See `skillcell grants`"
            )

    async def _proposed(self, caller: Caller) -> list[tuple[ProposalSource, Approval]]:
        return [
            (source, item)
            for source in self._sources
            for item in await source.waiting()
            if caller.sees(item.subject)
        ]

    async def _find_proposed(self, caller: Caller, request_id: str) -> tuple[ProposalSource, Approval]:
        for source, approval in await self._proposed(caller):
            if approval.id == request_id:
                return source, approval
        raise SkillcellError(
            Reason.NOT_FOUND, f"There is no request {request_id[:64]!r}", "See `skillcell approvals`"
        )


def _kind(kind: str) -> approval_pb2.ApprovalKind.ValueType:
    return approval_pb2.ApprovalKind.Value(f"APPROVAL_KIND_{kind.upper()}")


def _approval(request: stored.Request) -> Approval:
    return Approval(
        id=request.id,
        kind=_kind(request.kind),
        state=approval_pb2.ApprovalState.Value(f"APPROVAL_STATE_{request.state.upper()}"),
        owner_id=request.owner,
        subject=request.subject,
        skill=request.skill,
        digest=request.digest,
        action=request.action,
        name=request.name,
        url=request.url,
        causes=request.causes,
        created_at=timestamp(request.created_at),
        expires_at=timestamp(request.expires_at),
        block_rule=request.block_rule,
    )


def _grant(grant: stored.Grant) -> approval_pb2.Grant:
    write_action = "block" if grant.blocks else "send"
    return approval_pb2.Grant(
        id=grant.id,
        kind=_kind(grant.kind),
        skill=grant.skill,
        digest=grant.digest,
        action=write_action if grant.kind == "write" else grant.action,
        name=grant.name,
        site=grant.site,
        created_at=timestamp(grant.created_at),
        blocks=grant.blocks,
        browse_id=grant.browse,
    )
