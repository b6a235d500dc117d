"""Guarded browses and skill runs on an application, with a person who answers their questions."""

import inspect
import json
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from skillcell.client import Client
from skillcell.v1 import approval_pb2
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED
from tests.support.service import skill

YES, NO, BLOCK = {"approve": True}, {"approve": False}, {"block": True}
UNTIL_CLOSED = {"approve": True, "until_closed": True}
HEARTBEAT = "/editing-sessions/ping/"  # Wagtail's editor sends it on a timer. The person blocks it.
INPUTS = {f"upload-{n}.txt": f"Upload {n}\n".encode() for n in (1, 2)}


@dataclass(frozen=True)
class Asked:
    by_guard: bool  # Otherwise by the gate on words.
    what: str  # As "POST /path", or "click NAME".
    line: str


class Person:
    """Answers each question as `decide(asked)` says, and keeps it in `asked`."""

    def __init__(self, operator, decide=lambda asked: YES):
        self.decide, self.asked = decide, []
        self._approvals = operator.stub(ApprovalServiceStub)

    def __call__(self, event):
        if event.kind != EVENT_KIND_APPROVAL_REQUESTED:
            return
        held = self._approvals.GetApproval(approval_pb2.GetApprovalRequest(id=event.details["id"])).approval
        if held.kind == approval_pb2.APPROVAL_KIND_WRITE:
            asked = Asked(True, f"{held.action} {urlsplit(held.url).path}", held.name)
        else:
            asked = Asked(False, f"{held.action} {held.name}", "")
        self.asked.append(asked)
        answer = BLOCK if HEARTBEAT in asked.what else self.decide(asked)
        self._approvals.AnswerApproval(approval_pb2.AnswerApprovalRequest(id=held.id, **answer))


def play(do, site, steps):
    """Runs in a test and in a skill. The step `token NAME` reads the field that `<token>` stands for."""
    token = ""
    for name, *args in steps:
        if name == "token":
            found = do("extract", f"input[name={args[0]}]", "value=@value", "--quiet")
            token = json.loads(found)["items"][0]["value"]
            continue
        if name in ("goto", "fetch") and args[0].startswith("/"):
            args[0] = site + args[0]
        do(name, *(arg.replace("<token>", token) for arg in args))


def sign_in_steps(application):
    """JupyterLab's own page is dear, so the sign-in leads elsewhere."""
    (_, url), *rest = application.sign_in_steps()
    return [("goto", url + ("?next=/api/status" if application.name == "jupyterlab" else "")), *rest]


class GuardedBrowse:
    """Signed in, with no rule and no grant. The person approves the sign-in's own write once."""

    def __init__(self, agent, operator, application):
        self.application, self.person = application, Person(operator)
        self._browse = agent.open_browse(hosts=[application.host], guard=True)
        self.play(sign_in_steps(application))
        self.sign_in_lines = [asked.line for asked in self.person.asked if asked.by_guard]

    def do(self, *words):
        inputs = INPUTS if words[0] == "upload" else {}
        return self._browse.command(*words, bare=True, inputs=inputs, on_event=self.person).text

    def answering(self, decide):
        """Returns the list of the questions from now on."""
        self.person.decide, self.person.asked = decide, []
        return self.person.asked

    def play(self, steps):
        play(self.do, self.application.url(""), steps)

    def close(self):
        self._browse.close()


class GuardedSessions:
    """An application's browses are shared. Scripts have their own, since one touches a session for good."""

    def __init__(self, service):
        self._service, self._open = service, {}
        self._agent = Client.from_environment(service.environ)
        address = self._agent.endpoint.address
        self._operator = Client(address, service.token("operator"))
        self._scripter = Client(address, service.issue(scopes=["read", "write", "script"]).token)

    def browse(self, application, script=False):
        key = application.name, application.folder, script
        if key not in self._open:
            self.close_browses()
            agent = self._scripter if script else self._agent
            self._open[key] = GuardedBrowse(agent, self._operator, application)
        return self._open[key]

    def run(self, application, steps, lines, decide, script=False):
        """Runs a skill that signs in, takes the steps and declares the lines. Gives what it asked, too."""
        steps = [*sign_in_steps(application), *steps]
        source = f"{inspect.getsource(play)}\nplay(do, {application.url('')!r}, {steps!r})\nprint('{{}}')"
        writes = "".join(f"  - {line}\n" for line in dict.fromkeys(lines))
        ref = skill(source, front=f"access: {'script' if script else 'write'}\nwrites:\n{writes}")
        if script:
            self._service.trust(ref)
        person = Person(self._operator, decide)
        return self._agent.run(ref, inputs=INPUTS, on_event=person, timeout=240, check=False), person.asked

    def fates(self, result, request):
        """Of the run's writes that match, as `logs` lists them."""
        writes = self._service.get_run(result.run.id).writes
        return [one.fate for one in writes if re.fullmatch(request, f"{one.method} {urlsplit(one.url).path}")]

    def close_browses(self):
        while self._open:
            self._open.popitem()[1].close()

    def close(self):
        self.close_browses()
        for client in self._agent, self._operator, self._scripter:
            client.close()
