"""A skill folder as bytes in memory: what is hashed is what runs.

This module is on the CLI's run path, so it imports only the standard library.
"""

import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from skillcell.errors import Reason, SkillcellError

Language = Literal["python", "typescript"]

MANIFEST = "SKILL.md"
SCRIPTS: Mapping[Language, str] = {"python": "script.py", "typescript": "script.ts"}
TESTS: Mapping[Language, str] = {"python": "test_script.py", "typescript": "script.test.ts"}
REPLAY_HAR = "fixtures/replay.har"

_MAX_DEPTH = 32
# What editors, file managers and tools leave behind. It is neither hashed nor sent to a cell.
_LITTER = re.compile(
    r"""\.(git|hg|svn|jj|idea|vscode|venv|(pytest|mypy|ruff)_cache|DS_Store) | __pycache__ | __MACOSX
      | (?i:thumbs\.db|desktop\.ini) | Icon\r | \._.* | \.\#.* | \#.*\# | .*~ | \..*\.sw[a-p] | \.~lock\..*
      | .*:Zone\.Identifier""",
    re.VERBOSE | re.DOTALL,
)
_UNSAFE_IN_PATH = re.compile(r"[\x00-\x1f\x7f\\]|^[A-Za-z]:")


@dataclass(frozen=True)
class FolderLimits:
    max_bytes: int = 20 * 1024 * 1024
    max_files: int = 2000
    max_manifest_bytes: int = 256 * 1024


DEFAULT_LIMITS = FolderLimits()


@dataclass(frozen=True)
class SkillFolder:
    name: str
    files: Mapping[str, bytes]
    digest: str
    language: Language


class FoundFile(NamedTuple):
    """A file on disk. `stamp` changes when the file does, so a scan can be a cache's key."""

    path: str
    location: str
    size: int
    stamp: tuple[int, int, int]


def safe_relative_path(text: str) -> str:
    """Return `text` if joining it to a folder can only name something inside that folder."""
    parts = text.split("/")
    if (
        len(text) > 1024
        or len(parts) > _MAX_DEPTH
        or _UNSAFE_IN_PATH.search(text)
        or text.encode(errors="replace").decode() != text  # it has a lone surrogate
        or any(part in ("", ".", "..") or len(part.encode()) > 255 for part in parts)
    ):
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"{text[:200]!r} is not a safe file name",
            "Use a short relative path in UTF-8 with forward slashes, and no `..` or control characters",
        )
    return text


def read_folder(path: Path, limits: FolderLimits = DEFAULT_LIMITS, *, links: bool = True) -> SkillFolder:
    """Read a folder. A link that stays inside it reads as its target, unless `links` is false."""
    name = folder_name(path)
    found = scan_folder(path, limits, links=links)
    return folder_from_files(name, ((file.path, read_found(name, file)) for file in found), limits)


def folder_from_files(
    name: str, files: Iterable[tuple[str, bytes]], limits: FolderLimits = DEFAULT_LIMITS
) -> SkillFolder:
    kept: dict[str, bytes] = {}
    budget = _LimitCounter(name, limits)
    for path, content in files:
        if any(_LITTER.fullmatch(part) for part in path.split("/")):
            continue
        budget.spend(path, len(content))
        if path in kept:
            raise _broken(name, f"{path} was sent twice", "Send each file once")
        kept[path] = content
    for path in kept:
        parent = path
        while parent := parent.rpartition("/")[0]:
            if parent in kept:
                raise _broken(name, f"{parent} is both a file and a folder", "Rename one of them")
    kept = dict(sorted(kept.items()))
    return SkillFolder(name, kept, _digest(kept), language_of(name, kept))


def folder_name(path: Path) -> str:
    # Not resolve(): a link in a tier gives the skill the link's name.
    return Path(os.path.normpath(path.absolute())).name


def scan_folder(path: Path, limits: FolderLimits = DEFAULT_LIMITS, *, links: bool = True) -> list[FoundFile]:
    """List a folder's files without reading any, and stop at the first limit that is passed."""
    name = folder_name(path)
    try:
        root = os.path.realpath(path, strict=True)
        return sorted(_Scan(name, root, _LimitCounter(name, limits), links).walk(root, ""))
    except OSError as error:
        raise _unreadable(name, error.filename or str(path), error) from None


def read_found(name: str, file: FoundFile) -> bytes:
    """Read the very file that the scan saw, and not a link or a pipe put in its place since."""
    try:
        with os.fdopen(os.open(file.location, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
            if _file_identity(os.fstat(stream.fileno())) == file.stamp:
                return stream.read(file.size)
    except OSError as error:
        raise _unreadable(name, file.path, error) from None
    raise _broken(name, f"{file.path} changed while it was read", "Try again")


def language_of(name: str, paths: Collection[str]) -> Language:
    if MANIFEST not in paths:
        alike = next((path for path in paths if path.lower().startswith("skill.md")), None)
        hint = f"Rename {alike} to {MANIFEST}" if alike else "`skillcell new` writes a folder to start from"
        raise _broken(name, f"there is no {MANIFEST}", hint)
    languages = [language for language, script in SCRIPTS.items() if script in paths]
    if not languages:
        raise _broken(name, "there is no script.py or script.ts", f"Put the script beside {MANIFEST}")
    if len(languages) > 1:
        raise _broken(name, "there are both script.py and script.ts", "Keep the one that should run")
    return languages[0]


def replay_har(folder: SkillFolder) -> tuple[str, bytes]:
    """The skill's own recording: fixtures/replay.har, or else its only HAR file."""
    hars = [path for path in folder.files if path.lower().endswith(".har")]
    if REPLAY_HAR in hars:
        hars = [REPLAY_HAR]
    if len(hars) == 1:
        return hars[0], folder.files[hars[0]]
    if hars:
        message = f"Skill {folder.name} has several HAR files: {', '.join(hars[:5])}"
        raise SkillcellError(Reason.BAD_FILE, message, f"Name one {REPLAY_HAR}, or choose with --har FILE")
    message = f"Skill {folder.name} has no HAR file to replay"
    raise SkillcellError(Reason.BAD_FILE, message, f"Record one with --record FOLDER/{REPLAY_HAR}")


class _LimitCounter:
    def __init__(self, name: str, limits: FolderLimits) -> None:
        self._name, self._limits = name, limits
        self._files = self._folders = self._bytes = 0

    def spend(self, path: str, size: int) -> None:
        try:
            safe_relative_path(path)
        except SkillcellError as error:
            raise _broken(self._name, error.message, error.hint) from None
        self._files += 1
        self._bytes += size
        if path == MANIFEST and size > self._limits.max_manifest_bytes:
            raise self._too_large(
                f"{MANIFEST} is over the limit of {self._limits.max_manifest_bytes:,} bytes"
            )
        if self._files > self._limits.max_files:
            raise self._too_large(f"it has over {self._limits.max_files:,} files, which is the limit")
        if self._bytes > self._limits.max_bytes:
            raise self._too_large(f"{path} takes it over the limit of {self._limits.max_bytes:,} bytes")

    def enter(self, path: str) -> None:
        self._folders += 1
        if self._folders > self._limits.max_files or path.count("/") >= _MAX_DEPTH:
            raise self._too_large("it has too many folders, or they are nested too deeply")

    def _too_large(self, cause: str) -> SkillcellError:
        hint = "Remove what the script does not need; pass data with --input"
        return SkillcellError(Reason.TOO_LARGE, f"Skill {self._name}: {cause}", hint)


@dataclass(frozen=True)
class _Scan:
    name: str
    root: str
    budget: _LimitCounter
    links: bool

    def walk(self, directory: str, prefix: str) -> Iterator[FoundFile]:
        with os.scandir(directory) as entries:
            for entry in entries:
                if _LITTER.fullmatch(entry.name):
                    continue
                path = prefix + entry.name
                location = self._target(entry.path, path) if entry.is_symlink() else entry.path
                status = os.lstat(location)
                if stat.S_ISDIR(status.st_mode):
                    self.budget.enter(path)
                    yield from self.walk(location, path + "/")
                elif stat.S_ISREG(status.st_mode):
                    self.budget.spend(path, status.st_size)
                    yield FoundFile(path, location, status.st_size, _file_identity(status))
                else:
                    raise _broken(self.name, f"{path} is a pipe, socket or device", "Remove it")

    def _target(self, link: str, path: str) -> str:
        hint = "Replace the link with a copy of the file"
        if not self.links:
            raise _broken(self.name, f"{path} is a link, and a skill with links cannot be installed", hint)
        target = Path(os.path.realpath(link))
        # Litter counts as outside: .git/config may hold a credential.
        if not target.is_relative_to(self.root) or any(
            _LITTER.fullmatch(part) for part in target.relative_to(self.root).parts
        ):
            raise _broken(self.name, f"the link {path} leads outside the skill's files", hint)
        if not target.exists() or Path(link).is_relative_to(target):
            raise _broken(self.name, f"the link {path} leads nowhere, or forms a loop", "Remove it")
        return str(target)


def _file_identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def _digest(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for path, content in files.items():
        # A path holds no NUL and the length is stated, so no two folders give the same stream.
        digest.update(f"{path}\0{len(content)}\0".encode())
        digest.update(content)
    return f"sha256:{digest.hexdigest()}"


def _broken(name: str, cause: str, hint: str) -> SkillcellError:
    return SkillcellError(Reason.BAD_SKILL, f"Skill {name}: {cause}", hint)


def _unreadable(name: str, path: str, error: OSError) -> SkillcellError:
    return _broken(name, f"cannot read {path}: {error.strerror}", "Check the path and its permissions")
