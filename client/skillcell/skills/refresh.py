"""Writing a skill's new recording into its folder."""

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
