"""Showing what an import found, and installing it after one question."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from skillcell.cli.context import Context
from skillcell.cli.library import install
from skillcell.errors import Reason, SkillcellError
from skillcell.importing.assembly import licence_words
from skillcell.importing.importer import Conversion, ImportedSkill
from skillcell.rpc.library import add_skill
from skillcell.skills.lookup import project_root
from skillcell.skills.shelf import Shelf
from skillcell.terminal import one_line
from skillcell.v1.library_pb2 import ADD_STATE_PROPOSED, ADD_STATE_REVIEWED, SkillReview


def report(context: Context, conversion: Conversion) -> None:
    """Name every file that is taken and every script that is not. Fail if nothing is left."""
    skills, words = conversion.skills, context.person.words
    refusals = [
        one_line(f"{r.source.path}{f' ({r.name})' * bool(r.name)} cannot be imported: {r.cause}")
        for r in conversion.refusals
    ]
    if not skills and len(refusals) == 1:
        raise SkillcellError(Reason.BAD_SKILL, refusals[0], "See docs/import.md for what can be imported")
    for refusal in refusals:
        context.console.warn(refusal)
    for path in conversion.passed_over:
        context.console.warn(one_line(f"{path} is left out: it defines nothing that can be imported"))
    if not skills:
        raise SkillcellError(Reason.BAD_SKILL, f"None of the {len(refusals)} scripts can be imported")
    helpers = sorted({file.path for skill in skills for file in skill.draft.helpers})
    rows = [
        (words("origin", "origem"), conversion.project.origin),
        (words("licence", "licença"), licence_words(conversion.project)),
        *((words("helper", "auxiliar"), path) for path in helpers),
        *(
            (words("note", "nota"), note)
            for skill in skills
            if len(skills) == 1
            for note in skill.draft.notes
        ),
    ]
    context.console.say(words("Source", "Fonte"), strong=True)
    for label, value in rows:
        context.console.say(f"  {label + ':':8} {one_line(value)}")


def write_out(context: Context, skills: Sequence[ImportedSkill], folder: Path) -> None:
    shelf = Shelf(folder)
    for skill in skills:
        shelf.check_free(skill.folder.name)
    for skill in skills:
        context.console.print(str(shelf.install(skill.folder.name, skill.folder.files)))
    context.console.note("nothing is installed yet. To install a skill: skillcell add FOLDER")


def install_all(context: Context, skills: Sequence[ImportedSkill], *, project: bool, yes: bool) -> None:
    if len(skills) == 1:
        install(context, skills[0].folder, project=project, yes=yes)
        return
    if not context.may_be_operator:
        message = f"Only an operator at a terminal may install {len(skills)} skills at once"
        hint = "Ask your user to run this command, or propose one skill at a time: --out DIR, then `add`"
        raise SkillcellError(Reason.OPERATOR_NEEDED, message, hint)
    client, root = context.operator("add skills"), project_root(context.cwd) if project else None
    context.console.note(f"checking {len(skills):,} skills")
    reviewed: list[tuple[ImportedSkill, SkillReview]] = []
    for skill in skills:
        try:
            result = add_skill(client, skill.folder, root)
        except SkillcellError as error:
            if error.reason is not Reason.ALREADY_EXISTS:
                raise
            context.console.warn(f"{skill.folder.name} is left out: {error.message}")
            continue
        if result.state == ADD_STATE_PROPOSED:
            context.console.print(f"{skill.folder.name}: proposed as {result.proposal_id}")
        elif result.state == ADD_STATE_REVIEWED:
            reviewed.append((skill, result.review))
        else:
            context.console.print(f"{skill.folder.name}: installed (project)")
    if not reviewed:
        context.console.note("there is nothing for you to approve")
        return
    _summarise(context, [review for _, review in reviewed])
    if not yes:
        context.person.forget_typed()
    context.person.confirm(f"Install {len(reviewed)} skills?", f"Instalar {len(reviewed)} skills?", yes=yes)
    for skill, _ in reviewed:
        add_skill(client, skill.folder, root, confirmed=True)
        context.console.print(f"{skill.folder.name}: installed ({'project' if project else 'global'})")


def _summarise(context: Context, reviews: Sequence[SkillReview]) -> None:
    """Skills with the same rights stand together, so that each right is said once and none is left out."""
    words = context.person.words
    groups: dict[tuple[tuple[str, str], ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for review in reviews:
        skill = review.skill
        rights = (
            (words("access", "acesso"), skill.access),
            *((words("rule", "regra"), line) for line in skill.writes),
            *((words("asks", "pede"), request) for request in review.requests),
        )
        sites = ", ".join(skill.hosts)
        if skill.resources:
            sites += f" ({words('loads', 'carrega')} {', '.join(skill.resources)})"
        shadows = words(" (shadows a skill of that name)", " (oculta uma skill desse nome)")
        groups[rights][sites].append(skill.name + shadows * review.shadows)
    for rights, by_sites in groups.items():
        context.console.say(f"{sum(map(len, by_sites.values()))} skills", strong=True)
        for label, value in rights:
            context.console.say(f"  {label + ':':9}{one_line(value)}")
        for sites, names in by_sites.items():
            context.console.say("    " + one_line(f"{sites}: {', '.join(names)}"))
    context.console.say(
        words(
            "A write that no rule names is held until a person allows it.",
            "Uma escrita que nenhuma regra cita fica retida até que uma pessoa a permita.",
        )
    )
