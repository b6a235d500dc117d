"""Writing a skill's new recording, or its repair, into its folder."""

from collections.abc import Mapping
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import FolderLimits, SkillFolder, read_folder
from skillcell.skills.shelf import replace_file


def replace_files(path: Path, before: SkillFolder, files: Mapping[str, bytes], limits: FolderLimits) -> None:
    """Only if the folder still is what was checked."""
    if read_folder(path, limits).digest != before.digest:
        message = f"Skill {before.name} changed while it was checked, so its recording was not replaced"
        raise SkillcellError(Reason.IN_USE, message, "Try again")
    for name, content in files.items():
        replace_file(path, name, content)


def replace_changed(path: Path, digest: str, files: Mapping[str, bytes], limits: FolderLimits) -> None:
    """Makes the version with that digest into the one that has these files."""
    before = read_folder(path, limits)
    if before.digest != digest:
        message = f"Skill {before.name} has changed since it was repaired, so it was left as it is"
        raise SkillcellError(Reason.IN_USE, message, f"Run `skillcell repair {before.name}` again")
    for name, content in files.items():
        if content != before.files.get(name):
            replace_file(path, name, content)
