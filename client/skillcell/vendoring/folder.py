"""Replacing a skill's `_vendor/`: wholly, or not at all."""

import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillcell.decoding import decode_text
from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import (
    FolderLimits,
    FoundFile,
    folder_name,
    language_of,
    read_found,
    scan_folder,
)
from skillcell.vendoring.platform import CellPlatform
from skillcell.vendoring.requirements import MAX_REQUIREMENTS_BYTES, REQUIREMENTS, plain_requirements
from skillcell.vendoring.wheels import unpack_wheels

VENDOR = "_vendor"
STAMP = "vendored.json"  # The guest reads it too.
_ANY_SIZE = FolderLimits(max_bytes=sys.maxsize, max_files=200_000)


@dataclass(frozen=True)
class VendoredLibraries:
    packages: Sequence[str]
    platform: CellPlatform
    files: int  # of the whole skill, as are the bytes
    size: int


def vendor(
    skill: Path, ask_cell: Callable[[], CellPlatform], limits: FolderLimits, environ: Mapping[str, str]
) -> VendoredLibraries:
    _require_replaceable(skill / VENDOR)
    own = [file for file in scan_folder(skill, _ANY_SIZE) if not file.path.startswith(f"{VENDOR}/")]
    requirements = _requirements(folder_name(skill), own)
    platform = ask_cell()
    with tempfile.TemporaryDirectory(prefix="skillcell-vendor-") as scratch:
        unpacked = unpack_wheels(requirements, platform, Path(scratch), environ)
        packages = sorted(found.stem.replace("-", "==") for found in unpacked.glob("*.dist-info"))
        compiled_for = platform.extension_suffix if any(unpacked.rglob("*.so")) else None
        stamp = json.dumps({"packages": packages, "compiled_for": compiled_for}, indent=2)
        (unpacked / STAMP).write_text(stamp + "\n", encoding="utf-8")
        added = scan_folder(unpacked, _ANY_SIZE, links=False)
        files = [*own, *(file._replace(path=f"{VENDOR}/{file.path}") for file in added)]
        result = VendoredLibraries(packages, platform, len(files), sum(file.size for file in files))
        _require_room(result, files, limits)
        _swap_in(unpacked, skill)
    return result


def _require_replaceable(place: Path) -> None:
    is_ours = not place.is_symlink() and (place / STAMP).is_file()
    if os.path.lexists(place) and not is_ours:
        message = f"{place} was not made by `skillcell vendor`, and would be lost"
        raise SkillcellError(Reason.ALREADY_EXISTS, message, "Move it away first")


def _requirements(name: str, files: Sequence[FoundFile]) -> list[str]:
    by_path = {file.path: file for file in files}
    if language_of(name, by_path) != "python":
        hint = "Bundle its libraries into script.ts, as with `bun build`"
        raise SkillcellError(Reason.BAD_SKILL, f"Skill {name} is not written in Python", hint)
    if not (file := by_path.get(REQUIREMENTS)):
        hint = "Write one, with a package on each line"
        raise SkillcellError(Reason.BAD_SKILL, f"Skill {name} has no {REQUIREMENTS}", hint)
    if file.size > MAX_REQUIREMENTS_BYTES:
        message = f"{REQUIREMENTS} is over the limit of {MAX_REQUIREMENTS_BYTES:,} bytes"
        raise SkillcellError(Reason.TOO_LARGE, message)
    return plain_requirements(decode_text(read_found(name, file), "replace"))


def _require_room(result: VendoredLibraries, files: Sequence[FoundFile], limits: FolderLimits) -> None:
    too_large = result.size > limits.max_bytes
    if not too_large and result.files <= limits.max_files:
        return
    shares = Counter[str]()
    for file in files:
        shares["/".join(file.path.split("/")[:2])] += file.size if too_large else 1
    total, limit, unit = (
        (result.size, limits.max_bytes, "bytes") if too_large else (result.files, limits.max_files, "files")
    )
    largest = ", ".join(f"{name} ({share:,})" for name, share in shares.most_common(3))
    raise SkillcellError(
        Reason.TOO_LARGE,
        f"Nothing was vendored: the skill would have {total:,} {unit}, and the limit is {limit:,}. "
        f"The largest parts are {largest}",
        f"Use fewer libraries, or raise SKILLCELL_MAX_SKILL_{unit.upper()} for the CLI and the server",
    )


def _swap_in(unpacked: Path, skill: Path) -> None:
    place = skill / VENDOR
    try:
        # A name that ends in `~` is no part of the skill, even if it is left behind.
        with tempfile.TemporaryDirectory(prefix=VENDOR, suffix="~", dir=skill) as staging:
            new, old = Path(staging, "new"), Path(staging, "old")
            shutil.copytree(unpacked, new)
            try:
                if place.exists():
                    place.rename(old)
                new.rename(place)
            finally:
                if old.exists() and not place.exists():
                    old.rename(place)
    except OSError as error:
        message = f"Cannot write {place}: {error.strerror or 'a file could not be copied'}"
        raise SkillcellError(Reason.BAD_FILE, message, "Check its permissions, and for free space") from None
