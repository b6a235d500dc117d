"""What the verbs that find, add and decide on skills share."""

from pathlib import Path

from skillcell.cli.context import Context
from skillcell.cli.events import Reporter
from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.library import add_skill, read_proposal
from skillcell.skills.folder import SkillFolder
from skillcell.skills.lookup import find_callers_skill, project_root, tier_name
from skillcell.skills.refresh import replace_changed
from skillcell.skills.shelf import project_shelf
from skillcell.skills.summary import callers_skills
from skillcell.skills.write_words import plain_words
from skillcell.terminal import one_line, printable
from skillcell.v1.approval_pb2 import APPROVAL_KIND_PROPOSAL, Approval
from skillcell.v1.library_pb2 import (
    ADD_STATE_PROPOSED,
    ADD_STATE_REVIEWED,
    AddResult,
    SkillReview,
    SkillSummary,
)
from skillcell.v1.trust_pb2 import GetTrustResponse


def own_skills(context: Context) -> list[SkillSummary]:
    """For a request's `callers_skills`."""
    return callers_skills(context.cwd, context.user_home, context.home, context.folder_limits)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def install(context: Context, folder: SkillFolder, *, project: bool, yes: bool) -> AddResult:
    """Test a skill. Then an operator is asked, and an agent's is left as a proposal."""
    client = context.operator("add a skill") if context.may_be_operator else context.agent()
    root = project_root(context.cwd) if project else None
    with Reporter(context) as reporter:
        result = add_skill(client, folder, root, on_stderr=reporter.stderr)
    describe(context, result.review)
    name = one_line(result.review.skill.name)
    if result.state == ADD_STATE_PROPOSED:
        context.console.print(f"{name}: proposed as {result.proposal_id}")
        context.console.note(
            context.person.words(
                f"it is not installed yet. Ask your user to run: skillcell approve {result.proposal_id}",
                f"ainda não instalada. Peça ao usuário que execute: skillcell approve {result.proposal_id}",
            )
        )
        return result
    if result.state == ADD_STATE_REVIEWED:
        if not yes:
            context.person.forget_typed()
        context.person.confirm(f"Install {name}?", f"Instalar {name}?", yes=yes)
        result = add_skill(client, folder, root, confirmed=True)
    _say_installed(context, result.review)
    return result


def finish_proposal(context: Context, approval: Approval) -> None:
    """After a yes to any request. The server never writes to a project, so a project skill falls to us."""
    if approval.kind != APPROVAL_KIND_PROPOSAL:
        return
    if "--project" not in approval.action:
        context.console.print(
            f"{approval.skill}: {'mended' if approval.action == 'repair' else 'installed'} (global)"
        )
        return
    proposal, folder = read_proposal(context.operator("add a skill"), approval.id, context.folder_limits)
    if (root := Path(proposal.review.project)).is_dir():
        _put_in_place(context, proposal.review, folder, root)
    else:
        context.console.note(
            f"the project is in another folder. There, run: skillcell add --proposal {approval.id}"
        )


def collect_proposal(context: Context, proposal_id: str) -> None:
    """Put an approved project skill into this project."""
    client = context.operator("add a skill") if context.may_be_operator else context.agent()
    proposal, folder = read_proposal(client, proposal_id, context.folder_limits)
    if not proposal.approved:
        hint = f"Ask your user to run: skillcell approve {proposal.id}"
        raise SkillcellError(
            Reason.APPROVAL_NEEDED, f"Proposal {proposal.id} still waits for an operator", hint
        )
    root = project_root(context.cwd)
    if proposal.review.replaces:
        found = find_callers_skill(folder.name, context.cwd, context.user_home, context.home)
        root = found[0] if found else Path(proposal.review.project)
    _put_in_place(context, proposal.review, folder, root)


def _put_in_place(context: Context, review: SkillReview, folder: SkillFolder, place: Path) -> None:
    """`place` is a project's root or, for a repair, the skill's own folder."""
    if review.replaces:
        replace_changed(place, review.replaces, folder.files, context.folder_limits)
        context.console.print(f"{one_line(review.skill.name)}: mended ({tier_name(review.skill.tier)})")
    else:
        project_shelf(place).install(folder.name, folder.files)
        _say_installed(context, review)


def sending_rows(context: Context, skill: SkillSummary | GetTrustResponse) -> list[tuple[str, str]]:
    """What a skill may send: in plain words, and then its rules as they are matched."""
    words = context.person.words
    return [
        (words("sends", "envia"), skill.sends or plain_words(None, ())),
        *((words("rule", "regra"), line) for line in skill.writes),
        *([(words("loads", "carrega"), ", ".join(skill.resources))] if skill.resources else []),
    ]


def describe(context: Context, review: SkillReview) -> None:
    words, skill = context.person.words, review.skill
    nothing = words("nothing beyond a signed-out browser", "nada além de um navegador sem login")
    passed, none = words("passed", "passaram"), words("it has none", "não tem")
    rows = [
        (words("does", "faz"), shortened(skill.description, 200)),
        ("sites", ", ".join(skill.hosts)),
        (words("access", "acesso"), skill.access),
        *sending_rows(context, skill),
        *((words("adds", "novo"), addition) for addition in review.additions),
        *((words("asks", "pede"), request) for request in review.requests or [nothing]),
        *((words("proof", "prova"), line) for line in review.proof),
        (words("tests", "testes"), passed if review.tested else none),
        (words("project", "projeto"), review.project),
        (words("shadows", "oculta"), words("a skill of that name", "uma skill desse nome") * review.shadows),
        ("digest", review.digest),
    ]
    context.console.say(f"{one_line(skill.name)} ({tier_name(skill.tier)})", strong=True)
    for label, value in rows:
        if value:
            context.console.say(f"  {label + ':':9}{one_line(value)}")
    for line in review.diff.splitlines():
        context.console.say(f"  {printable(line)}")
    for warning in skill.warnings:
        context.console.warn(warning)


def _say_installed(context: Context, review: SkillReview) -> None:
    context.console.print(f"{one_line(review.skill.name)}: installed ({tier_name(review.skill.tier)})")
