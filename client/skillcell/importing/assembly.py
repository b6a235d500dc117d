"""From a draft to a skill's folder."""

import re
import unicodedata
from collections.abc import Sequence

import yaml

from skillcell.importing.draft import ImportDraft, place_of
from skillcell.importing.project import SourceProject
from skillcell.sdk import sdk_file
from skillcell.skills.folder import MANIFEST, FolderLimits, SkillFolder, folder_from_files
from skillcell.skills.manifest import Argument, parse_manifest
from skillcell.terminal import one_line


def skill_name(text: str) -> str:
    """`36kr/hot_list` becomes `site-36kr-hot-list`, since a name starts with a letter."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "-".join(re.findall(r"[a-z0-9]+", plain.lower())) or "imported"
    return (name if name[0].isalpha() else f"site-{name}")[:64].rstrip("-")


def licence_words(project: SourceProject) -> str:
    names = ", ".join(file.path for file in project.licences)
    return f"see {names}, copied beside the source" if names else "none found, so do not pass this skill on"


def assemble(
    draft: ImportDraft, title: str, name: str, hosts: Sequence[str], limits: FolderLimits
) -> SkillFolder:
    project = draft.source.project
    fields = {
        "name": name,
        "description": one_line(draft.description)[:1000],
        "host": list(dict.fromkeys([*draft.hosts, *hosts])),
        "access": draft.access,
        "writes": [],
        **draft.fields,
        "source": one_line(f"{draft.source.path} in {project.origin}"),
        "args": [_argument(argument) for argument in draft.args],
    }
    facts = [
        f"Imported from {title}. The files under `source/` are unmodified.",
        f"Origin: {fields['source']}.",
        f"Licence: {licence_words(project)}.",
        *draft.notes,
    ]
    front = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=1_000_000)
    manifest = f"---\n{front}---\n\n# {name}\n\n" + "".join(f"- {one_line(fact)}\n" for fact in facts)
    theirs = {place_of(file): file.content for file in (draft.source, *draft.helpers, *project.licences)}
    files = dict([*theirs.items(), *draft.files.items(), sdk_file(draft.language)])
    folder = folder_from_files(name, [*files.items(), (MANIFEST, manifest.encode())], limits)
    parse_manifest(folder)
    return folder


def _argument(argument: Argument) -> dict[str, object]:
    fields: dict[str, object] = {"name": argument.name, "type": argument.type}
    if argument.description:
        fields["description"] = one_line(argument.description)[:1000]
    if argument.required:
        fields["required"] = True
    if argument.default is not None:
        fields["default"] = argument.default
    return fields
