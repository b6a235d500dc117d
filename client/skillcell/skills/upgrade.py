"""A skill with the current SDK in place of its own copy."""

from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.sdk import sdk_file
from skillcell.skills.folder import FolderLimits, SkillFolder, folder_from_files, read_folder
from skillcell.skills.shelf import replace_file


def with_current_sdk(folder: SkillFolder, limits: FolderLimits) -> SkillFolder | None:
    """None when its copy is current."""
    path, sdk = sdk_file(folder.language)
    own = folder.files.get(path)
    if own == sdk:
        return None
    # gstack's client has the same file name and other methods, and tests of a parser would not notice.
    if own is not None and folder.language == "typescript" and b"skillcell" not in own:
        message = (
            f"Skill {folder.name}: {path} is not skillcell's SDK, so replacing it could break the script"
        )
        raise SkillcellError(
            Reason.BAD_USAGE,
            message,
            "The skill still runs. To switch to skillcell's SDK, delete that file first",
        )
    return folder_from_files(folder.name, {**folder.files, path: sdk}.items(), limits)


def keep_upgrade(path: Path, before: SkillFolder, limits: FolderLimits) -> None:
    """Write the SDK, once the tests have passed with it."""
    if read_folder(path, limits).digest != before.digest:
        message = f"Skill {before.name} changed while its tests ran, so it was not upgraded"
        raise SkillcellError(Reason.IN_USE, message, "Try again")
    replace_file(path, *sdk_file(before.language))
