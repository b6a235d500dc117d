"""The server's side of lookup: its global tier, the bundled tier, and folders that travel with a call."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import (
    MANIFEST,
    FolderLimits,
    FoundFile,
    SkillFolder,
    folder_from_files,
    read_found,
    scan_folder,
)
from skillcell.skills.lookup import holds, skill_paths, unknown_skill
from skillcell.skills.manifest import Manifest, read_manifest
from skillcell.skills.names import is_skill_name
from skillcell.v1.common_pb2 import TIER_BUNDLED, TIER_DIRECTORY, TIER_GLOBAL, TIER_PROJECT, Tier

_CACHED_FOLDER_BYTES = 1024 * 1024
# File times are coarse: a file this young could change again and keep its stamp.
_SETTLED_NS = 2_000_000_000


@dataclass(frozen=True)
class Skill:
    folder: SkillFolder
    manifest: Manifest
    tier: Tier.ValueType
    held_by_server: bool


def bundled_dir() -> Path:
    """The bundled tier: inside the package when installed from a wheel, else the checkout's skills/."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "bundled_skills"
    return installed if installed.is_dir() else package.parents[1] / "skills"


class Library:
    """Every method blocks on the disk, briefly, and is safe to call from several threads."""

    def __init__(self, global_dir: Path, limits: FolderLimits) -> None:
        self.global_dir = global_dir
        self.limits = limits
        self._tiers = ((global_dir, TIER_GLOBAL), (bundled_dir(), TIER_BUNDLED))
        self._manifest = lru_cache(64)(read_manifest)
        self._settled_folder = lru_cache(32)(self._read)

    def resolve(self, name: str, files: Sequence[tuple[str, bytes]], tier: int) -> Skill:
        """The skill that a SkillRef means."""
        if files and not (tier == TIER_GLOBAL and is_skill_name(name) and holds(self.global_dir, name)):
            if tier not in (0, TIER_PROJECT, TIER_GLOBAL, TIER_DIRECTORY):
                message = "Files that travel with a call are of the project, global or directory tier"
                raise SkillcellError(Reason.BAD_USAGE, message, "Leave the tier out")
            folder = folder_from_files(name[:255], files, self.limits)
            return self._skill(folder, Tier.ValueType(tier) or TIER_DIRECTORY, held_by_server=False)
        path, held_in = self.locate(name)
        found = tuple(scan_folder(path, self.limits))
        settled = all(time.time_ns() - file.stamp[2] > _SETTLED_NS for file in found)
        small = sum(file.size for file in found) <= _CACHED_FOLDER_BYTES
        read = self._settled_folder if settled and small else self._read
        return self._skill(read(name, found), held_in, held_by_server=True)

    def locate(self, name: str) -> tuple[Path, Tier.ValueType]:
        if is_skill_name(name):
            for directory, tier in self._tiers:
                if holds(directory, name):
                    return directory / name, tier
        alike = get_close_matches(name[:64], [path.name for path, _ in self.paths()], 1, 0.75)
        raise unknown_skill(name, f"Did you mean {alike[0]}? `skillcell list` shows all" if alike else "")

    def paths(self) -> list[tuple[Path, Tier.ValueType]]:
        """Every folder that the server holds, in lookup order."""
        return [(path, tier) for directory, tier in self._tiers for path in skill_paths(directory)]

    def _read(self, name: str, found: tuple[FoundFile, ...]) -> SkillFolder:
        return folder_from_files(name, ((file.path, read_found(name, file)) for file in found), self.limits)

    def _skill(self, folder: SkillFolder, tier: Tier.ValueType, *, held_by_server: bool) -> Skill:
        manifest = self._manifest(folder.name, folder.files[MANIFEST], in_tier=tier != TIER_DIRECTORY)
        return Skill(folder, manifest, tier, held_by_server)
