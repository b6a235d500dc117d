"""The screenshots of the latest failed runs, in the caller's own home folder."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from skillcell.cli.saving import save_under
from skillcell.errors import Reason, SkillcellError

KEPT = 50
_OURS = "[0-9a-f]" * 12 + ".png"  # A home may be a folder that holds other things too.


def keep_screenshot(settings: Mapping[str, str], run_id: str, png: bytes) -> Path:
    folder = _folder(settings)
    try:
        for each in (folder.parent, folder):  # They may show a signed-in page.
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SkillcellError(
            Reason.BAD_FILE, f"Cannot save a screenshot in {folder}: {error.strerror}"
        ) from None
    path = save_under(folder, f"{run_id}.png", png)
    with suppress(FileNotFoundError):  # Another run is clearing up too.
        for old in sorted(folder.glob(_OURS), key=lambda file: file.stat().st_mtime)[:-KEPT]:
            old.unlink()
    return path


def kept_screenshot(settings: Mapping[str, str], run_id: str) -> str:
    """Its path, or nothing."""
    path = _folder(settings) / f"{run_id}.png"
    return str(path) if path.is_file() else ""


def _folder(settings: Mapping[str, str]) -> Path:
    return Path(settings["home"], "screenshots")
