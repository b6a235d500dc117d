"""All that waits for an operator, as the API shows it: the desk's questions, and proposed skills."""

from typing import Protocol

from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import approval_pb2
from skillcell.v1.approval_pb2 import AnswerApprovalResponse, Approval, GetApprovalResponse
from skillcell_server.approvals.requests import Desk
from skillcell_server.base.convert import timestamp
from skillcell_server.policy.caller import Caller
from skillcell_server.store import approvals as stored
from skillcell_server.store.database import Database


class Shelf(Protocol):
    """Requests that no run waits for, kept by another part."""

    async def waiting(self) -> list[Approval]: ...

    async def decide(self, request_id: str, operator: Caller, *, approve: bool) -> Approval: ...


class Inbox:
    def __init__(self, desk: Desk, database: Database, shelves: list[Shelf]) -> None:
        self._desk = desk
        self._database = database
        self._shelves = shelves

    async def listed(self, caller: Caller, *, include_lapsed: bool = False) -> list[Approval]:
        found = [
            _approval(request) for request in await self._desk.listed(caller, include_lapsed=include_lapsed)
        ]
        found += [approval for _, approval in await self._shelved(caller)]
        return sorted(found, key=lambda approval: approval.created_at.ToNanoseconds())

    async def get(self, caller: Caller, request_id: str) -> GetApprovalResponse:
        if request := await self._desk.find(caller, request_id):
            return GetApprovalResponse(
                approval=_approval(request), screenshot=await self._desk.screenshot(request)
            )
        _, approval = await self._on_shelf(caller, request_id)
        return GetApprovalResponse(approval=approval)

    async def answer(
        self, operator: Caller, request_id: str, *, approve: bool, always: bool
    ) -> AnswerApprovalResponse:
        if request := await self._desk.find(operator, request_id):
            request, grant = await self._desk.answer(operator, request, approve=approve, always=always)
            return AnswerApprovalResponse(approval=_approval(request), grant=_grant(grant) if grant else None)
        shelf, _ = await self._on_shelf(operator, request_id)
        if always:
            raise SkillcellError(Reason.BAD_USAGE, "A proposal is decided once", "Answer it without --always")
        return AnswerApprovalResponse(approval=await shelf.decide(request_id, operator, approve=approve))

    async def grants(self) -> list[approval_pb2.Grant]:
        return [_grant(grant) for grant in await self._database.call(stored.all_grants)]

    async def revoke_grant(self, grant_id: str) -> None:
        if not await self._database.call(lambda db: stored.revoke_grant(db, grant_id)):
            raise SkillcellError(
                Reason.NOT_FOUND, f"There is no grant {grant_id[:64]!r}", "See `skillcell grants`"
            )

    async def _shelved(self, caller: Caller) -> list[tuple[Shelf, Approval]]:
        return [
            (shelf, item)
            for shelf in self._shelves
            for item in await shelf.waiting()
            if caller.sees(item.subject)
        ]

    async def _on_shelf(self, caller: Caller, request_id: str) -> tuple[Shelf, Approval]:
        for shelf, approval in await self._shelved(caller):
            if approval.id == request_id:
                return shelf, approval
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
    )


def _grant(grant: stored.Grant) -> approval_pb2.Grant:
    return approval_pb2.Grant(
        id=grant.id,
        kind=_kind(grant.kind),
        skill=grant.skill,
        digest=grant.digest,
        action=grant.action,
        name=grant.name,
        site=grant.site,
        created_at=timestamp(grant.created_at),
    )
