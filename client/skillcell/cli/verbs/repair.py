"""Mend the selectors that a change of the site has broken.

The skill runs on its recording and on the live site, and each element that it no longer finds is
sought by its likeness to the recorded one. Nothing is guessed, and nothing on the site is changed:
the run ends at the first request that would write, other than the sign-in.

An operator is shown the diff and asked. With no terminal, or with an agent's token, the mended skill
becomes a proposal, which an operator accepts with `skillcell approve`.

Exit codes:
  0  it was mended or proposed, or it is not broken
  1  it cannot be mended, and nothing was changed
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json, add_skill, add_yes
from skillcell.cli.context import Context
from skillcell.cli.library import describe, finish_proposal
from skillcell.cli.live_run import add_live_run_options, live_run
from skillcell.cli.render import plain
from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.rpc.authoring import repair_skill
from skillcell.skills.lookup import find_callers_skill
from skillcell.terminal import one_line
from skillcell.v1.approval_pb2 import AnswerApprovalRequest
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub
from skillcell.v1.authoring_pb2 import REPAIR_STATE_MENDED, REPAIR_STATE_NOT_MENDED, RepairSkillResponse

GROUP = "Skills"
EXAMPLES = """
skillcell repair invoices
skillcell repair delete-draft --arg id=52
"""


def configure(parser: ArgumentParser) -> None:
    add_skill(parser)
    add_live_run_options(parser, default_timeout="3m")
    add_yes(parser)
    add_json(parser)


def main(args: Namespace, context: Context) -> int:
    if args.json and args.yes:
        message = "--json leaves a mended skill as a proposal, so it does not go with --yes"
        raise SkillcellError(Reason.BAD_USAGE, message, "Run `skillcell approve ID` afterwards")
    run = live_run(context.skill(args.skill), args, context)
    own = find_callers_skill(args.skill, context.cwd, context.user_home, context.home)
    repair = repair_skill(context.agent(), run, own[0] if own else None)
    if args.json:
        context.console.json(plain(repair))
        return ExitCode.SKILL_FAILED if repair.state == REPAIR_STATE_NOT_MENDED else ExitCode.DONE
    _print(repair, context)
    if repair.state == REPAIR_STATE_MENDED:
        describe(context, repair.review)
        _decide(repair, context, yes=args.yes)
    if repair.hint:
        context.console.print(f"  next: {one_line(repair.hint)}")
    return ExitCode.SKILL_FAILED if repair.state == REPAIR_STATE_NOT_MENDED else ExitCode.DONE


def _print(repair: RepairSkillResponse, context: Context) -> None:
    def say(indent: int, text: str) -> None:
        context.console.print(" " * indent + one_line(text))

    is_mended = repair.state == REPAIR_STATE_MENDED
    words = (
        "cannot be mended, so nothing was changed"
        if repair.state == REPAIR_STATE_NOT_MENDED
        else "not broken"
    )
    say(0, f"{repair.skill}: {'can be mended' if is_mended else words}")
    for one in repair.selectors:
        say(2, f"step {one.step}, {one.use}: {one.selector}")
        say(4, one.problem or f"→ {one.replacement} (likeness {one.likeness:.2f})")
        for candidate in one.candidates:
            named = " → ".join(filter(None, (candidate.element, candidate.selector)))
            say(4, f"{candidate.likeness:.2f} {named}")
    for finding in repair.findings:
        say(2, ": ".join(filter(None, (finding.where, finding.problem))))
    for line in [] if is_mended else [*repair.proof, *(f"unproved: {one}" for one in repair.unproved)]:
        say(2, line)


def _decide(repair: RepairSkillResponse, context: Context, *, yes: bool) -> None:
    name, person = one_line(repair.skill), context.person
    if context.may_be_operator:
        try:
            return _ask(repair, context, yes=yes)
        except SkillcellError as error:
            if error.reason not in (Reason.OPERATOR_NEEDED, Reason.APPROVAL_NEEDED):
                raise
    context.console.print(f"{name}: proposed as {repair.proposal_id}")
    return context.console.note(
        person.words(
            f"nothing is changed yet. Ask your user to run: skillcell approve {repair.proposal_id}",
            f"nada mudou ainda. Peça ao usuário que execute: skillcell approve {repair.proposal_id}",
        )
    )


def _ask(repair: RepairSkillResponse, context: Context, *, yes: bool) -> None:
    approvals, name = context.operator("mend a skill").stub(ApprovalServiceStub), one_line(repair.skill)
    if not yes and context.person.at_terminal:
        context.person.forget_typed()
    try:
        context.person.confirm(f"Mend {name}?", f"Consertar {name}?", yes=yes)
    except SkillcellError as refusal:
        if refusal.reason is Reason.APPROVAL_DENIED:
            approvals.AnswerApproval(AnswerApprovalRequest(id=repair.proposal_id, approve=False))
        raise
    answered = approvals.AnswerApproval(AnswerApprovalRequest(id=repair.proposal_id, approve=True))
    finish_proposal(context, answered.approval)
