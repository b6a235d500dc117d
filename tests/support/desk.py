"""An agent and an operator at one server, who save skills and answer requests."""

from pathlib import Path

from skillcell.client import Client
from skillcell.rpc.authoring import draft_skill
from skillcell.rpc.library import add_skill
from skillcell.skills.folder import DEFAULT_LIMITS
from skillcell.v1 import authoring_pb2 as pb
from skillcell.v1.approval_pb2 import AnswerApprovalRequest
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub
from skillcell.v1.browse_pb2 import BrowseRef
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED


class Desk:
    def __init__(self, service):
        self.home = service.home
        self.agent, self.operator = (
            Client.from_environment({**service.environ, "SKILLCELL_TOKEN": service.token(role)})
            for role in ("agent", "operator")
        )

    def answer(self, request_id):
        self.operator.stub(ApprovalServiceStub).AnswerApproval(
            AnswerApprovalRequest(id=request_id, approve=True)
        )

    def say_yes(self, event):
        if event.kind == EVENT_KIND_APPROVAL_REQUESTED:
            self.answer(event.details["id"])

    def save(self, name, site, *steps, params=()):
        with self.agent.open_browse(hosts=[site.host]) as browse:
            for step in steps:
                browse.command(*step, on_event=self.say_yes)
            request = pb.DraftSkillRequest(
                name=name, browse=BrowseRef(id=browse.id), params=params, browser=True
            )
        add_skill(self.operator, draft_skill(self.agent, request, DEFAULT_LIMITS).folder, confirmed=True)

    def script(self, name):
        return (Path(self.home) / "skills" / name / "script.py").read_text()
