"""ApprovalService."""

from skillcell.v1 import approval_pb2 as pb
from skillcell.v1 import approval_pb2_grpc
from skillcell_server.api.rpc.access import Context, agents_may_call, current_caller
from skillcell_server.approvals.inbox import Inbox
from skillcell_server.policy.decisions import decision_of


class ApprovalHandlers(approval_pb2_grpc.ApprovalServiceServicer):
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    @agents_may_call
    async def ListApprovals(
        self, request: pb.ListApprovalsRequest, context: Context
    ) -> pb.ListApprovalsResponse:
        approvals = await self._inbox.listed(current_caller(), include_lapsed=request.include_lapsed)
        return pb.ListApprovalsResponse(approvals=approvals)

    @agents_may_call
    async def GetApproval(self, request: pb.GetApprovalRequest, context: Context) -> pb.GetApprovalResponse:
        return await self._inbox.get(current_caller(), request.id)

    async def AnswerApproval(
        self, request: pb.AnswerApprovalRequest, context: Context
    ) -> pb.AnswerApprovalResponse:
        decision = decision_of(
            approve=request.approve,
            always=request.always,
            until_closed=request.until_closed,
            block=request.block,
        )
        return await self._inbox.answer(current_caller(), request.id, decision)

    async def ListGrants(self, request: pb.ListGrantsRequest, context: Context) -> pb.ListGrantsResponse:
        return pb.ListGrantsResponse(grants=await self._inbox.grants())

    async def RevokeGrant(self, request: pb.RevokeGrantRequest, context: Context) -> pb.RevokeGrantResponse:
        await self._inbox.revoke_grant(request.id)
        return pb.RevokeGrantResponse()
