"""Skills in brief, for listing and matching. A broken one is summarised with its cause, never skipped."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from skillcell.errors import SkillcellError
from skillcell.skills.folder import MANIFEST, FolderLimits, Language, language_of, read_found, scan_folder
from skillcell.skills.lookup import callers_tiers, skill_paths
from skillcell.skills.manifest import FROM_ARGS, Manifest, read_manifest
from skillcell.skills.write_words import plain_words
from skillcell.v1.common_pb2 import Failure, Tier
from skillcell.v1.library_pb2 import SkillArgument, SkillSummary

_MOST_ITEMS = 40


def summarise(manifest: Manifest, language: Language, tier: Tier.ValueType) -> SkillSummary:
    return SkillSummary(
        name=manifest.name,
        tier=tier,
        hosts=manifest.hosts or [FROM_ARGS],
        description=manifest.description[:1000],
        triggers=[trigger[:200] for trigger in manifest.triggers[:_MOST_ITEMS]],
        args=[
            SkillArgument(
                name=argument.name,
                description=argument.description[:300],
                type=argument.type,
                required=argument.required and argument.default is None,
                default=argument.default and argument.default[:300],
            )
            for argument in manifest.args[:_MOST_ITEMS]
        ],
        access=manifest.access,
        language=language,
        warnings=manifest.warnings,
        guarded=manifest.guarded,
        sends=plain_words(manifest.writes, manifest.hosts),
        writes=map(str, manifest.writes or ()),
        resources=manifest.resources,
    )


def callers_skills(cwd: Path, user_home: Path, home: Path, limits: FolderLimits) -> list[SkillSummary]:
    """The skills on the caller's disk, in lookup order."""
    tiers = callers_tiers(cwd, user_home, home)
    return Survey(limits).of((path, tier) for directory, tier in tiers for path in skill_paths(directory))


class Survey:
    """Looks at every folder each time, but parses only the manifests that changed since the last."""

    def __init__(self, limits: FolderLimits) -> None:
        self._limits = limits
        self._parsed: dict[tuple[str, bytes], SkillSummary] = {}

    def of(self, folders: Iterable[tuple[Path, Tier.ValueType]]) -> list[SkillSummary]:
        parsed: dict[tuple[str, bytes], SkillSummary] = {}
        summaries = []
        for path, tier in folders:
            summary = SkillSummary(name=_text(path.name), tier=tier, path=_text(str(path)))
            try:
                summary.MergeFrom(self._read(path, tier, parsed))
            except SkillcellError as error:
                cause = _text(error.message.removeprefix(f"Skill {path.name}: "))
                summary.broken.CopyFrom(
                    Failure(reason=error.reason.name, message=cause, hint=_text(error.hint))
                )
            summaries.append(summary)
        self._parsed = parsed
        return summaries

    def _read(
        self, path: Path, tier: Tier.ValueType, parsed: dict[tuple[str, bytes], SkillSummary]
    ) -> SkillSummary:
        found = {file.path: file for file in scan_folder(path, self._limits)}
        language = language_of(path.name, found)
        data = read_found(path.name, found[MANIFEST])
        key = f"{language} {path}", hashlib.sha256(data).digest()
        known = self._parsed.get(key)
        parsed[key] = known or summarise(read_manifest(path.name, data, in_tier=True), language, tier)
        return parsed[key]


def _text(text: str) -> str:
    """A file name need not be UTF-8, and a message's field must be."""
    return text.encode(errors="replace").decode()
