"""A request for approval, shown to a person and asked at the terminal."""

import os
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path

from skillcell.cli.console_link import new_link
from skillcell.cli.context import Context
from skillcell.cli.library import finish_proposal
from skillcell.cli.person import is_yes
from skillcell.cli.write_fields import field_lines
from skillcell.errors import SkillcellError
from skillcell.terminal import one_line
from skillcell.v1 import approval_pb2
from skillcell.v1.approval_pb2 import (
    AnswerApprovalRequest,
    Approval,
    GetApprovalRequest,
    GetApprovalResponse,
    ListGrantsRequest,
)
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub

# The answers that last, by their field in AnswerApprovalRequest, in English and Portuguese.
_ANSWER_WORDS = {
    "always": ("always", "sempre"),
    "until_closed": ("endpoint", "endereço"),
    "block": ("block", "bloquear"),
}
_ANSWER_MEANINGS = {
    "always": (
        "send it, and whatever else the rule matches, for this version of the skill",
        "enviar, e também o que mais a regra cobrir, nesta versão da skill",
    ),
    "until_closed": (
        "send it, and whatever else the rule matches, until this browse closes",
        "enviar, e também o que mais a regra cobrir, até esta navegação fechar",
    ),
    "block": (
        "do not send it, go on, and keep the rule `{block_rule}`",
        "não enviar, continuar, e guardar a regra `{block_rule}`",
    ),
}
_LIVE_VIEW_QUESTIONS = {
    approval_pb2.APPROVAL_KIND_SIGN_IN: ("Signed in? [Y/n] ", "Já entrou? [S/n] "),
    approval_pb2.APPROVAL_KIND_HANDOFF: ("Done? [Y/n] ", "Concluiu? [S/n] "),
}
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
        for line in describe(found, self._context, save_screenshot(found.screenshot, folder), brief=True):
            self._context.console.say(f"  {line}")
        in_live_view = _LIVE_VIEW_QUESTIONS.get(approval.kind)
        offered = _lasting_answers(approval)
        if in_live_view:
            # This terminal is taken by the run, so `skillcell console` would need another.
            self._context.console.say(f"  {'console:':<12}{new_link(self._context, None, self._id)[0]}")
            question = person.words(*in_live_view)
        else:
            choices = "".join(f"{person.words(*_ANSWER_WORDS[name])}/" for name in offered)
            question = person.words(f"Allow it? [yes/{choices}NO] ", f"Permitir? [sim/{choices}NÃO] ")
        if approval.kind == approval_pb2.APPROVAL_KIND_WRITE:
            for name in offered:
                label = f"{person.words(*_ANSWER_WORDS[name])}:"
                meaning = person.words(*_ANSWER_MEANINGS[name]).format(
                    block_rule=one_line(approval.block_rule)
                )
                self._context.console.say(f"  {label:<12}{meaning}")
        typed = person.ask(question, self._withdrawn)
        if typed is not None:
            chosen = next((name for name, both in _ANSWER_WORDS.items() if typed.strip().lower() in both), "")
            approve = (
                is_yes(typed)
                or chosen in ("always", "until_closed")
                or bool(in_live_view and not typed.strip())
            )
            lasting = chosen if chosen in offered else ""
            approvals.AnswerApproval(_answer_request(self._id, approve, lasting), timeout=_CALL_SECONDS)


def _lasting_answers(approval: Approval) -> list[str]:
    if approval.kind == approval_pb2.APPROVAL_KIND_WRITE:
        allowing = ["always" if approval.digest else "until_closed"] if approval.name else []
        return [*allowing, "block"] if approval.block_rule else allowing
    is_skills_action = approval.kind == approval_pb2.APPROVAL_KIND_ACTION and approval.digest
    return ["always"] if is_skills_action or approval.kind == approval_pb2.APPROVAL_KIND_PROFILE else []


def _answer_request(approval_id: str, approve: bool, lasting: str) -> AnswerApprovalRequest:
    return AnswerApprovalRequest(
        id=approval_id,
        approve=approve,
        always=lasting == "always",
        until_closed=lasting == "until_closed",
        block=lasting == "block",
    )


def describe(
    found: GetApprovalResponse, context: Context, screenshot: Path | None = None, *, brief: bool = False
) -> list[str]:
    """What a person needs in order to decide, one fact a line."""
    approval, words = found.approval, context.person.words
    picture = (words("screenshot", "captura"), screenshot.as_uri() if screenshot else "")
    if approval.kind == approval_pb2.APPROVAL_KIND_WRITE:
        write = found.write
        before = [
            ("skill", approval.skill),
            (words("request", "pedido"), f"{approval.action} {approval.url}"),
            (words("page", "página"), write.page_url),
            (words("during", "durante"), write.command),
        ]
        fields = field_lines(write, approval.id, context.person, brief=brief)
        return [
            *_labelled(before),
            *(
                f"{label and label + ':':<12}{line}"
                for label, line in _under(words("fields", "campos"), fields)
            ),
            *_labelled([*_under(words("rule", "regra"), approval.name.splitlines()), picture]),
        ]
    is_handoff = approval.kind == approval_pb2.APPROVAL_KIND_HANDOFF
    about = words("about", "sobre") if _is_waiting_proposal(approval) else words("why", "motivo")
    facts = [
        ("skill", approval.skill),
        (words("action", "ação"), approval.action),
        (words("message", "mensagem") if is_handoff else words("name", "nome"), approval.name),
        ("URL", approval.url),
        *_under(about, approval.causes),
        picture,
    ]
    if _is_waiting_proposal(approval):
        facts.append(("digest", approval.digest))
        facts.append((words("code", "código"), f"skillcell show --proposal {approval.id}"))
    return _labelled(facts)


def _under(label: str, values: Iterable[str]) -> list[tuple[str, str]]:
    return [("" if index else label, value) for index, value in enumerate(values)]


def _labelled(facts: list[tuple[str, str]]) -> list[str]:
    return [f"{label and label + ':':<12}{one_line(value)}" for label, value in facts if value]


def save_screenshot(image: bytes, folder: Path) -> Path | None:
    if not image:
        return None
    path = folder / ("screenshot.png" if image.startswith(b"\x89PNG") else "screenshot.jpg")
    path.write_bytes(image)
    return path


def answer(
    context: Context, approval_id: str, *, approve: bool, lasting: str = "", yes: bool = False
) -> None:
    """`lasting` is "always", "until_closed", "block", or empty for an answer that counts once."""
    approvals = context.operator("answer a request").stub(ApprovalServiceStub)
    person, console = context.person, context.console
    words = person.words
    found = approvals.GetApproval(GetApprovalRequest(id=approval_id))
    approval = found.approval
    for line in describe(found, context, brief=True):
        console.say(f"  {line}")
    # An id is all that an agent need show its user, and this yes installs code and grants its requests.
    if approve and person.at_terminal and _is_waiting_proposal(approval):
        name = one_line(approval.skill)
        person.confirm(f"Install {name}?", f"Instalar {name}?", yes=yes)
    answered = approvals.AnswerApproval(_answer_request(approval_id, approve, lasting))
    if answered.approval.state == approval_pb2.APPROVAL_STATE_LAPSED:
        console.note(
            words("The request had lapsed, so nothing was done", "O pedido expirou, e nada foi feito")
        )
    elif lasting != "block":
        console.note(words("Approved", "Aprovado") if approve else words("Denied", "Negado"))
    if approve:
        finish_proposal(context, answered.approval)
    if grant := answered.grant.id:
        undo = f"`skillcell grants --revoke {grant}`"
        done = words("Blocked", "Bloqueado") if answered.grant.blocks else words("Allowed", "Permitido")
        if answered.grant.browse_id:
            until = words("until the browse closes, or until", "até a navegação fechar, ou até")
        else:
            until = words("from now on, until", "de agora em diante, até")
        rule = f": {answered.grant.name}" if approval.kind == approval_pb2.APPROVAL_KIND_WRITE else ""
        console.note(f"{done} {until} {undo}{rule}")


def _is_waiting_proposal(approval: Approval) -> bool:
    is_proposal = approval.kind == approval_pb2.APPROVAL_KIND_PROPOSAL
    return is_proposal and approval.state == approval_pb2.APPROVAL_STATE_PENDING
