"""A request for approval, shown to a person and asked at the terminal."""

import os
import tempfile
import threading
from pathlib import Path

from skillcell.cli.console_link import new_link
from skillcell.cli.context import Context
from skillcell.cli.library import finish_proposal
from skillcell.cli.person import is_yes
from skillcell.errors import SkillcellError
from skillcell.terminal import one_line
from skillcell.v1 import approval_pb2
from skillcell.v1.approval_pb2 import AnswerApprovalRequest, Approval, GetApprovalRequest, ListGrantsRequest
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub

_ALWAYS = ("always", "sempre")
_CALL_SECONDS = 30


class ApprovalPrompt:
    """Asks beside the run's stream, since the answer may as well come from the console or `approve`."""

    def __init__(self, context: Context, approval_id: str) -> None:
        self._context = context
        self._id = approval_id
        self._withdrawn, self._withdraw = os.pipe()
        self._thread = threading.Thread(target=self._ask_if_operator, daemon=True)
        self._thread.start()

    def withdraw(self) -> None:
        os.close(self._withdraw)
        self._thread.join()
        os.close(self._withdrawn)

    def _ask_if_operator(self) -> None:
        try:
            approvals = self._context.operator("answer a request").stub(ApprovalServiceStub)
            approvals.ListGrants(ListGrantsRequest(), timeout=_CALL_SECONDS)
        except SkillcellError:
            return  # this caller's token could not answer; the event has said who can
        try:
            with tempfile.TemporaryDirectory(prefix="skillcell-") as folder:
                self._ask(approvals, Path(folder))
        except (SkillcellError, OSError) as error:
            self._context.console.warn(str(error))

    def _ask(self, approvals: ApprovalServiceStub, folder: Path) -> None:
        person = self._context.person
        found = approvals.GetApproval(GetApprovalRequest(id=self._id), timeout=_CALL_SECONDS)
        approval = found.approval
        for line in describe(approval, self._context, save_screenshot(found.screenshot, folder)):
            self._context.console.say(f"  {line}")
        signing_in = approval.kind == approval_pb2.APPROVAL_KIND_SIGN_IN
        lasting = not signing_in and (
            bool(approval.digest) or approval.kind == approval_pb2.APPROVAL_KIND_PROFILE
        )
        if signing_in:
            # This terminal is taken by the run, so `skillcell console` would need another.
            self._context.console.say(f"  {'console:':<12}{new_link(self._context, None, self._id)[0]}")
            question = person.words("Signed in? [Y/n] ", "Já entrou? [S/n] ")
        elif lasting:
            question = person.words("Allow it? [yes/always/NO] ", "Permitir? [sim/sempre/NÃO] ")
        else:
            question = person.words("Allow it? [yes/NO] ", "Permitir? [sim/NÃO] ")
        answer = person.ask(question, self._withdrawn)
        if answer is not None:
            always = answer.strip().lower() in _ALWAYS
            approve = always or is_yes(answer) or (signing_in and not answer.strip())
            request = AnswerApprovalRequest(id=self._id, approve=approve, always=always and lasting)
            approvals.AnswerApproval(request, timeout=_CALL_SECONDS)


def describe(approval: Approval, context: Context, screenshot: Path | None = None) -> list[str]:
    """What a person needs in order to decide, one fact a line."""
    words = context.person.words
    about = words("about", "sobre") if _is_waiting_proposal(approval) else words("why", "motivo")
    facts = [
        ("skill", approval.skill),
        (words("action", "ação"), approval.action),
        (words("name", "nome"), approval.name),
        ("URL", approval.url),
        *(("" if index else about, cause) for index, cause in enumerate(approval.causes)),
        (words("screenshot", "captura"), screenshot.as_uri() if screenshot else ""),
    ]
    if _is_waiting_proposal(approval):
        facts.append(("digest", approval.digest))
        facts.append((words("code", "código"), f"skillcell show --proposal {approval.id}"))
    return [f"{label and label + ':':<12}{one_line(value)}" for label, value in facts if value]


def save_screenshot(image: bytes, folder: Path) -> Path | None:
    if not image:
        return None
    path = folder / ("screenshot.png" if image.startswith(b"\x89PNG") else "screenshot.jpg")
    path.write_bytes(image)
    return path


def answer(
    context: Context, approval_id: str, *, approve: bool, always: bool = False, yes: bool = False
) -> None:
    approvals = context.operator("answer a request").stub(ApprovalServiceStub)
    person, console = context.person, context.console
    words = person.words
    approval = approvals.GetApproval(GetApprovalRequest(id=approval_id)).approval
    for line in describe(approval, context):
        console.say(f"  {line}")
    # An id is all that an agent need show its user, and this yes installs code and grants its requests.
    if approve and person.at_terminal and _is_waiting_proposal(approval):
        name = one_line(approval.skill)
        person.confirm(f"Install {name}?", f"Instalar {name}?", yes=yes)
    answered = approvals.AnswerApproval(AnswerApprovalRequest(id=approval_id, approve=approve, always=always))
    if answered.approval.state == approval_pb2.APPROVAL_STATE_LAPSED:
        console.note(
            words("The request had lapsed, so nothing was done", "O pedido expirou, e nada foi feito")
        )
    else:
        console.note(words("Approved", "Aprovado") if approve else words("Denied", "Negado"))
    if approve:
        finish_proposal(context, answered.approval)
    if grant := answered.grant.id:
        undo = f"`skillcell grants --revoke {grant}`"
        console.note(words(f"Allowed from now on, until {undo}", f"Permitido de agora em diante, até {undo}"))


def _is_waiting_proposal(approval: Approval) -> bool:
    is_proposal = approval.kind == approval_pb2.APPROVAL_KIND_PROPOSAL
    return is_proposal and approval.state == approval_pb2.APPROVAL_STATE_PENDING
