"""From a file or a folder to skills' folders in memory, and the reasons for the rest."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.importing.assembly import assemble, skill_name
from skillcell.importing.draft import ImportDraft, ImportRefusal, RunInCell
from skillcell.importing.helper_files import helpers_of
from skillcell.importing.kinds import KINDS
from skillcell.importing.project import SourceFile, SourceProject, UnusableFile
from skillcell.skills.folder import FolderLimits, SkillFolder


@dataclass(frozen=True)
class ImportedSkill:
    draft: ImportDraft
    folder: SkillFolder


@dataclass
class Conversion:
    project: SourceProject
    skills: list[ImportedSkill] = field(default_factory=list)
    refusals: list[ImportRefusal] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # scripts that are of no kind, and no helpers


def convert(
    path: Path,
    run_in_cell: RunInCell,
    *,
    user_home: Path,
    limits: FolderLimits,
    name: str | None = None,
    hosts: Sequence[str] = (),
) -> Conversion:
    """`name` names the only skill, or is put before the name of each of several."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise SkillcellError(Reason.BAD_FILE, f"There is no file or folder {path}", "Check the path")
    # A file that is a link belongs to the project in which the link stands.
    path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    result = Conversion(SourceProject.around(path, user_home))
    unclaimed = _sources(path, result)
    scripts = list(unclaimed)
    drafts: list[tuple[ImportDraft, str]] = []
    for kind in KINDS:
        sources = [unclaimed.pop(key) for key, source in list(unclaimed.items()) if kind.recognises(source)]
        for made in kind.convert(sources, hosts, run_in_cell) if sources else ():
            if isinstance(made, ImportRefusal):
                result.refusals.append(made)
            else:
                drafts.append((made, kind.title))
    if not drafts and not result.refusals:
        message = f"{path} {'holds' if path.is_dir() else 'is'} no script of a kind that can be imported"
        raise SkillcellError(Reason.BAD_FILE, message, f"Give {', or '.join(kind.title for kind in KINDS)}")

    taken: dict[str, str] = {}
    for draft, title in drafts:
        chosen = name if name and len(drafts) == 1 else skill_name(f"{name or ''} {draft.name}")
        try:
            if not draft.hosts and not hosts:
                raise SkillcellError(Reason.BAD_SKILL, "it names no site, so give one with --host")
            if chosen in taken:
                raise SkillcellError(Reason.BAD_SKILL, f"{taken[chosen]} has the name {chosen} too")
            result.skills.append(ImportedSkill(draft, assemble(draft, title, chosen, hosts, limits)))
            taken[chosen] = draft.source.path
        except SkillcellError as error:
            result.refusals.append(ImportRefusal(draft.source, error.message, draft.name))
    result.passed_over = _passed_over(scripts, result)
    return result


def _passed_over(scripts: Sequence[str], result: Conversion) -> list[str]:
    used = {file.path for skill in result.skills for file in (skill.draft.source, *skill.draft.helpers)}
    for source in {refusal.source.path: refusal.source for refusal in result.refusals}.values():
        used.add(source.path)
        with suppress(UnusableFile):
            used.update(helper.path for helper in helpers_of(source))
    return [path for path in scripts if path not in used]


def _sources(path: Path, result: Conversion) -> dict[str, SourceFile]:
    project, sources = result.project, {}
    for name in project.scripts_under(path) if path.is_dir() else [path.relative_to(project.root).as_posix()]:
        try:
            sources[name] = project.read(name)
        except UnusableFile as problem:
            result.refusals.append(ImportRefusal(SourceFile(project, name, b""), f"it {problem}"))
    return sources
