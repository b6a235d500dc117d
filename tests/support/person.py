"""Somebody at the live view of one sign-in or handoff."""

import grpc

from skillcell.v1 import approval_pb2, approval_pb2_grpc, console_pb2, console_pb2_grpc, profile_pb2
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED
from skillcell.v1.console_pb2 import Pointer, ViewInput
from skillcell.v1.profile_pb2_grpc import ProfileServiceStub


class LivePerson:
    def __init__(self, service, approval_id):
        self._service, self._id = service, approval_id
        self._console = console_pb2_grpc.ConsoleServiceStub(service.channel)
        wanted = console_pb2.WatchViewRequest(approval_id=approval_id)
        self._frames = self._console.WatchView(wanted, metadata=service.operator(), timeout=120)

    @classmethod
    def at_login(cls, service, url, slot):
        """`call` is the rest of the login's stream."""
        request = profile_pb2.LoginRequest(url=url, slot=slot, no_window=True)
        call = ProfileServiceStub(service.channel).Login(request, metadata=service.operator(), timeout=120)
        asked = next(reply.event for reply in call if reply.event.kind == EVENT_KIND_APPROVAL_REQUESTED)
        person = cls(service, asked.details["id"])
        person.call = call
        return person

    def sees(self, path):
        return next(reply.frame for reply in self._frames if path in reply.frame.url)

    def does(self, *inputs):
        request = console_pb2.DriveViewRequest(approval_id=self._id, inputs=inputs)
        self._console.DriveView(request, metadata=self._service.operator())

    def presses(self, key, *, unless_over=False):
        try:
            self.does(ViewInput(key=key))
        except grpc.RpcError as error:
            if not (unless_over and error.code() is grpc.StatusCode.NOT_FOUND):
                raise

    def points_at(self, point):
        self.does(ViewInput(pointer=Pointer(kind=console_pb2.POINTER_KIND_MOVE, x=point[0], y=point[1])))

    def clicks(self, point):
        kinds = console_pb2.POINTER_KIND_DOWN, console_pb2.POINTER_KIND_UP
        self.does(*(ViewInput(pointer=Pointer(kind=kind, x=point[0], y=point[1])) for kind in kinds))

    def answers(self, yes):
        approvals = approval_pb2_grpc.ApprovalServiceStub(self._service.channel)
        answer = approval_pb2.AnswerApprovalRequest(id=self._id, approve=yes)
        approvals.AnswerApproval(answer, metadata=self._service.operator())
