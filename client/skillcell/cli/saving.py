"""Files that come back from a cell, written where the caller asked and nowhere else."""

import os
from contextlib import suppress
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import safe_relative_path


def check_writable(folder: Path, flag: str) -> None:
    """Fail before a run, and not after it has done what cannot be repeated."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise SkillcellError(Reason.BAD_USAGE, f"{flag}: {existing} is not a folder", "Give another path")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise SkillcellError(Reason.BAD_USAGE, f"{flag}: you cannot write in {existing}", "Give another path")


def save_under(folder: Path, name: str, content: bytes) -> Path:
    """Write one file whole or not at all. `name` is hostile: it passes through no link and no `.git`."""
    *parents, leaf = safe_relative_path(name).split("/")
    if any(part.lower() == ".git" for part in (*parents, leaf)):
        raise SkillcellError(
            Reason.BAD_OUTPUT, f"{name} was not saved, because git can execute files in .git"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for part in parents:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=descriptor)
                inner = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
                os.close(descriptor)
                descriptor = inner
            _replace(descriptor, leaf, content)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise SkillcellError(
            Reason.BAD_FILE,
            f"Cannot save {folder / name}: {error.strerror}",
            "Check for free space, and for a link or a file in the way",
        ) from None
    return folder / name


def _replace(folder: int, name: str, content: bytes) -> None:
    partial = f".skillcell-{os.urandom(8).hex()}"
    try:
        with os.fdopen(
            os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb"
        ) as file:
            file.write(content)
        os.replace(partial, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial, dir_fd=folder)
        raise
