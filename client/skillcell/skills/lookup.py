"""Where skills are kept. Lookup walks the folders, with no index, and the first hit wins.

A folder is a hit whether or not it is a sound skill, so a broken one never uncovers a lower tier's.
"""

import os
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.names import is_skill_name
from skillcell.v1.common_pb2 import TIER_DIRECTORY, TIER_GLOBAL, TIER_PROJECT, Tier


def tier_name(tier: int) -> str:
    return Tier.Name(Tier.ValueType(tier)).removeprefix("TIER_").lower()


def project_root(cwd: Path) -> Path:
    # .git is a file in a linked work tree.
    return next((path for path in (cwd, *cwd.parents) if os.path.lexists(path / ".git")), cwd)


def project_dir(cwd: Path) -> Path:
    """Where a new project skill goes."""
    return project_root(cwd) / ".skillcell" / "skills"


def callers_tiers(cwd: Path, user_home: Path, home: Path | None = None) -> list[tuple[Path, Tier.ValueType]]:
    """The folders on the caller's side, in lookup order. `home` is SKILLCELL_HOME."""
    gstack = Path(".gstack", "browser-skills")
    # Seen from the user's home folder, the global folders would pass for a project's.
    taken = {os.path.realpath(path) for path in (user_home / gstack, home and home / "skills") if path}
    projects = (project_dir(cwd), project_root(cwd) / gstack)
    own = [(path, TIER_PROJECT) for path in projects if os.path.realpath(path) not in taken]
    return [*own, (user_home / gstack, TIER_GLOBAL)]


def find_callers_skill(
    name_or_dir: str, cwd: Path, user_home: Path, home: Path | None = None
) -> tuple[Path, Tier.ValueType] | None:
    """The folder that must travel with a request, or None to leave the name to the server.

    What has the form of a name is one, so a stray folder here never stands in for a skill.
    """
    if not is_skill_name(name_or_dir):
        return _named_folder(name_or_dir, cwd), TIER_DIRECTORY
    for directory, tier in callers_tiers(cwd, user_home, home):
        if holds(directory, name_or_dir):
            return directory / name_or_dir, tier
    return None


def holds(directory: Path, name: str) -> bool:
    try:
        return (directory / name).is_symlink() or (directory / name).is_dir()
    except OSError as error:
        raise _unreadable(directory, error) from None


def skill_paths(directory: Path) -> list[Path]:
    """Every skill folder of a tier, sound or not, by name."""
    try:
        with os.scandir(directory) as entries:
            names = [entry.name for entry in entries if entry.is_symlink() or entry.is_dir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise _unreadable(directory, error) from None
    return [directory / name for name in sorted(names) if not name.startswith((".", "_"))]


def unknown_skill(name: str, hint: str = "") -> SkillcellError:
    hint = hint or f"`skillcell list` shows the names; give a folder by its path, such as ./{name[:80]}"
    return SkillcellError(Reason.UNKNOWN_SKILL, f"There is no skill named {name[:80]!r}", hint)


def _named_folder(text: str, cwd: Path) -> Path:
    path = cwd / text
    if path.name == "SKILL.md":
        path = path.parent
    if not text or not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        message = f"{text[:200]!r} is neither a skill's name nor a folder"
        raise SkillcellError(Reason.UNKNOWN_SKILL, message, "`skillcell list` shows the names")
    return path


def _unreadable(directory: Path, error: OSError) -> SkillcellError:
    message = f"Cannot look for skills in {directory}: {error.strerror}"
    return SkillcellError(Reason.BAD_SKILL, message, "Check the folder's permissions")
