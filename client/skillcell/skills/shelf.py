"""Changes to one tier's folder. Each takes effect in a single rename, so a reader never sees half of one."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import safe_relative_path
from skillcell.skills.lookup import holds, unknown_skill

_STAGING = ".staging-"
_TIME = "%Y-%m-%dT%H-%M-%S-%f"


@dataclass(frozen=True)
class Tombstone:
    path: Path
    removed_at: datetime


class Shelf:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._graveyard = directory / ".tombstones"

    def check_free(self, name: str) -> None:
        if os.path.lexists(path := self._path(name)):
            hint = f"Choose another name, or first remove that one with `skillcell rm {name}`"
            raise SkillcellError(Reason.ALREADY_EXISTS, f"{path} exists, and is never overwritten", hint)

    def install(self, name: str, files: Mapping[str, bytes]) -> Path:
        with self._locked():
            self.check_free(name)
            with tempfile.TemporaryDirectory(prefix=_STAGING, dir=self.directory) as private:
                for path, content in files.items():
                    _write_new(Path(private, name, safe_relative_path(path)), content)
                return Path(private, name).rename(self._path(name))

    def sweep(self) -> None:
        """Delete what a killed install left. Every change does that too."""
        with disk_faults(self.directory):
            found = any(self.directory.glob(f"{_STAGING}*"))
        if found:
            with self._locked():
                pass

    def remove(self, name: str) -> Tombstone:
        with self._locked():
            if not holds(self.directory, self._path(name).name):
                raise unknown_skill(name, "`skillcell list` shows the names")
            _refuse_link(self._graveyard)
            self._graveyard.mkdir(exist_ok=True)
            latest = [old.removed_at + timedelta(milliseconds=1) for old in self.tombstones(name)[:1]]
            now = max([datetime.now(UTC), *latest])
            return Tombstone(
                self._path(name).rename(self._graveyard / f"{name}-{now.strftime(_TIME)[:-3]}Z"), now
            )

    def tombstones(self, name: str) -> list[Tombstone]:
        """Newest first. gstack names its own in the same way."""
        pattern = re.compile(re.escape(name) + r"-(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3})Z")
        found = []
        for path in sorted(self._graveyard.glob("*Z"), reverse=True):
            if match := pattern.fullmatch(path.name):
                try:
                    found.append(Tombstone(path, datetime.strptime(match[1], _TIME).replace(tzinfo=UTC)))
                except ValueError:
                    continue
        return found

    def restore(self, name: str) -> Path:
        with self._locked():
            self.check_free(name)
            _refuse_link(self._graveyard)
            if not (tombstones := self.tombstones(name)):
                raise no_tombstone(name)
            return tombstones[0].path.rename(self._path(name))

    def _path(self, name: str) -> Path:
        # Wider than the rule for names, so that a folder which breaks that rule can still be removed.
        if "/" in name or name.startswith((".", "_")):
            raise unknown_skill(name, "Give a name from `skillcell list`, not a path")
        return self.directory / safe_relative_path(name)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with disk_faults(self.directory):
            self.directory.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.directory, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                for abandoned in self.directory.glob(f"{_STAGING}*"):  # Under the lock, none is in use.
                    shutil.rmtree(abandoned, ignore_errors=True)
                yield
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def project_shelf(root: Path) -> Shelf:
    """A repository may come from anyone, so no link in it may lead a write elsewhere."""
    directory = root / ".skillcell" / "skills"
    _refuse_link(directory.parent)
    _refuse_link(directory)
    return Shelf(directory)


def replace_file(folder: Path, path: str, content: bytes) -> None:
    target = folder / safe_relative_path(path)
    _refuse_link(target.parent)
    with disk_faults(folder):
        # A name that counts as an editor's litter: were it left behind, it would be no part of the skill.
        draft = target.with_name(f".#{target.name}.{os.urandom(4).hex()}")
        try:
            _write_new(draft, content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def bundled_is_fixed(name: str) -> SkillcellError:
    message = f"{name} is bundled, and bundled skills cannot be changed or removed"
    return SkillcellError(
        Reason.BAD_USAGE, message, "To replace it, add a skill of your own with the same name"
    )


def no_tombstone(name: str) -> SkillcellError:
    message = f"No removed skill is named {name[:80]!r}"
    return SkillcellError(Reason.NOT_FOUND, message, "Look in the tier's .tombstones folder")


@contextmanager
def disk_faults(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Cannot write in {directory}: {error.strerror}"
        raise SkillcellError(
            Reason.STORE_UNAVAILABLE, message, "Check its permissions and free space"
        ) from None


def _refuse_link(path: Path) -> None:
    if os.path.islink(path):  # noqa: PTH114 (Path.is_symlink raises where a folder is closed to us)
        message = f"{path} is a link, and skillcell does not write through links"
        raise SkillcellError(Reason.BAD_USAGE, message, "Replace it with a real folder")


def _write_new(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
