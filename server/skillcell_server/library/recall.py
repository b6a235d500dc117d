"""The last survey, for a search: walking every file of 1,500 skills takes longer than ranking them."""

import os
import time
from collections.abc import Iterable, Sequence
from copy import copy
from pathlib import Path

from skillcell.skills.folder import MANIFEST, FolderLimits
from skillcell.skills.summary import Survey
from skillcell.v1.common_pb2 import Tier
from skillcell.v1.library_pb2 import SkillSummary

# File times are coarse: a file this young could change again and keep its stamp.
_SETTLED_NS = 2_000_000_000

Folders = Sequence[tuple[Path, Tier.ValueType]]
_Stamp = tuple[str, int, int]  # a path, its inode and the time of its last change


class RecallingSurvey:
    def __init__(self, limits: FolderLimits, settled_ns: int = _SETTLED_NS) -> None:
        self._limits = limits
        self._settled_ns = settled_ns
        self._survey = Survey(limits)
        self._last: tuple[list[_Stamp], list[SkillSummary]] = ([], [])

    def of(self, folders: Folders) -> list[SkillSummary]:
        stamps, settled_by = _stamps(folders), time.time_ns() - self._settled_ns
        summaries = self._survey.of(folders)
        if all(changed <= settled_by for _, _, changed in stamps):
            self._last = stamps, [copy(summary) for summary in summaries]
        return summaries

    def recalled(self, folders: Folders) -> list[SkillSummary]:
        """Empty if a manifest has changed, or a broken skill is mended.

        A file further down may have broken a skill since, so ask `are_sound` about those that are used.
        """
        stamps, summaries = self._last
        if stamps != _stamps(folders) or any(self.are_sound([s]) for s in summaries if s.HasField("broken")):
            return []
        return [copy(summary) for summary in summaries]

    def are_sound(self, skills: Iterable[SkillSummary]) -> bool:
        fresh = Survey(self._limits).of((Path(skill.path), skill.tier) for skill in skills)
        return not any(skill.HasField("broken") for skill in fresh)


def _stamps(folders: Folders) -> list[_Stamp]:
    return [_stamp(f"{path}/{name}") for path, _ in folders for name in ("", MANIFEST)]


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    except OSError:
        return path, 0, 0
    return path, status.st_ino, status.st_ctime_ns
