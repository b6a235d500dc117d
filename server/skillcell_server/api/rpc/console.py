"""ConsoleService."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from skillcell.v1 import console_pb2 as pb
from skillcell.v1 import console_pb2_grpc
from skillcell_server.api.console.live import Operator
from skillcell_server.api.console.server import ConsoleServer
from skillcell_server.api.console.tickets import TICKET_SECONDS
from skillcell_server.api.rpc.access import Context, bearer_token, current_caller


class ConsoleHandlers(console_pb2_grpc.ConsoleServiceServicer):
    def __init__(self, console: ConsoleServer) -> None:
        self._console = console

    async def IssueConsoleTicket(
        self, request: pb.IssueConsoleTicketRequest, context: Context
    ) -> pb.IssueConsoleTicketResponse:
        ticket = await self._console.sessions.issue_ticket(bearer_token(context))
        host, port = self._console.link_address
        return pb.IssueConsoleTicketResponse(ticket=ticket, host=host, port=port, seconds=TICKET_SECONDS)

    async def WatchView(
        self, request: pb.WatchViewRequest, context: Context
    ) -> AsyncIterator[pb.WatchViewResponse]:
        operator = Operator(current_caller(), bearer_token(context))
        async with aclosing(self._console.views.watch(operator, request.approval_id)) as frames:
            async for frame in frames:
                yield pb.WatchViewResponse(frame=frame)

    async def DriveView(self, request: pb.DriveViewRequest, context: Context) -> pb.DriveViewResponse:
        operator = Operator(current_caller(), bearer_token(context))
        await self._console.views.drive(operator, request.approval_id, request.inputs)
        return pb.DriveViewResponse()
