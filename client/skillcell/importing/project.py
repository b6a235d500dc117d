"""A source's project on disk: the only place from which an import takes files."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import safe_relative_path

MAX_SOURCE_BYTES = 2 * 1024 * 1024
MAX_SOURCES = 10_000
SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".py")
_LEGAL_FILE = re.compile(r"(?i)(licen[cs]e|copying|notice)([-.][\w.-]+)?")


class UnusableFile(Exception):
    """The text completes a sentence that begins with the file's name."""


@dataclass(frozen=True)
class SourceFile:
    project: "SourceProject"
    path: str  # within the project, with forward slashes
    content: bytes

    @cached_property
    def text(self) -> str:
        return self.content.decode("utf-8-sig", "replace")


class SourceProject:
    def __init__(self, root: Path, *, is_one_file: bool = False) -> None:
        self.root, self.is_one_file = root, is_one_file

    @classmethod
    def around(cls, path: Path, user_home: Path) -> "SourceProject":
        """The nearest repository or package below the home folder, or else only what the user named."""
        start = path if path.is_dir() else path.parent
        for folder in (start, *start.parents):
            if user_home.resolve().is_relative_to(folder) or folder.stat().st_mode & stat.S_ISVTX:
                break
            if any(os.path.lexists(folder / mark) for mark in (".git", "package.json")):
                return cls(folder)
        return cls(start, is_one_file=not path.is_dir())

    def read(self, path: str) -> SourceFile:
        """A link counts only if it stays within the project, and out of its hidden folders."""
        try:
            safe_relative_path(path)
        except SkillcellError:
            raise UnusableFile("is outside the source's project, or has an unsafe name") from None
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            raise UnusableFile("is a link that leads out of the source's project")
        if any(part.startswith(".") for part in (*real.relative_to(self.root).parts, *path.split("/"))):
            raise UnusableFile("is hidden, or is in a hidden folder")
        return SourceFile(self, path, _regular_file(real))

    def scripts_under(self, folder: Path) -> Iterator[str]:
        """Without tests, hidden folders and installed packages."""
        count = 0
        for parent, folders, names in os.walk(folder, onerror=_unreadable_folder):
            folders[:] = sorted(name for name in folders if name[0] != "." and name != "node_modules")
            for name in sorted(names):
                if name.endswith(SCRIPT_SUFFIXES) and name[0] != "." and ".test." not in name:
                    if (count := count + 1) > MAX_SOURCES:
                        message = f"{folder} holds over {MAX_SOURCES:,} scripts"
                        raise SkillcellError(Reason.TOO_LARGE, message, "Import its folders one by one")
                    yield Path(parent, name).relative_to(self.root).as_posix()

    @cached_property
    def licences(self) -> list[SourceFile]:
        found = []
        for name in () if self.is_one_file else sorted(entry.name for entry in self.root.iterdir()):
            if _LEGAL_FILE.fullmatch(name) and not name.endswith(SCRIPT_SUFFIXES):
                try:
                    found.append(self.read(name))
                except UnusableFile:
                    continue
        return found

    @cached_property
    def origin(self) -> str:
        """Read from git's files, because running git in a stranger's repository can run their programs."""
        remote = re.search(r'\[remote "origin"\][^\[]*?\burl *= *(\S+)', self._git_file("config"))
        address = remote and re.fullmatch(r"(?:\w+://(?:.*@)?|.*@)(\w[\w.:/~-]*?)(?:\.git)?/?", remote[1])
        head = self._git_file("HEAD").strip()
        if branch := re.fullmatch(r"ref: (refs/heads/\w[\w/-]*)", head):
            packed = re.search(rf"(?m)^(\w+) {branch[1]}$", self._git_file("packed-refs"))
            head = self._git_file(branch[1]).strip() or (packed[1] if packed else "")
        place = address[1] if address else f"the folder {self.root.name}"
        return f"{place}, commit {head}" if re.fullmatch(r"[0-9a-f]{40,64}", head) else place

    def _git_file(self, name: str) -> str:
        real = Path(os.path.realpath(self.root / ".git" / name))
        try:
            return _regular_file(real).decode(errors="replace") if real.is_relative_to(self.root) else ""
        except UnusableFile:
            return ""


def _regular_file(path: Path) -> bytes:
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
            if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                raise UnusableFile("is not a regular file")
            content = stream.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise UnusableFile(f"cannot be read: {error.strerror}") from None
    if len(content) > MAX_SOURCE_BYTES:
        raise UnusableFile(f"is over the limit of {MAX_SOURCE_BYTES:,} bytes")
    return content


def _unreadable_folder(error: OSError) -> None:
    message = f"Cannot read {error.filename}: {error.strerror}"
    raise SkillcellError(Reason.BAD_FILE, message, "Check its permissions")
