"""What a kind of script owes the importer, and what it is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from skillcell.importing.project import SourceFile
from skillcell.skills.folder import Language
from skillcell.skills.manifest import Access, Argument

SOURCE_FOLDER = "source"

# Runs a TypeScript skill's files in a cell that can reach no site, and gives the JSON that it prints.
RunInCell = Callable[[Mapping[str, bytes]], Any]


class CannotWork(Exception):
    """The text completes "cannot be imported: ..."."""

    @classmethod
    def at(cls, line: int, what: str, why: str = "which skillcell does not support") -> "CannotWork":
        return cls(f"line {line} uses {what[:120]}, {why}")


@dataclass(frozen=True)
class ImportDraft:
    """One skill. The importer adds SKILL.md, the SDK, the licence, and the source under `source/`."""

    source: SourceFile
    name: str  # any text; the importer makes a skill's name of it
    description: str
    hosts: Sequence[str]
    access: Access
    language: Language
    files: Mapping[str, bytes]  # our script and adapter
    helpers: Sequence[SourceFile] = ()
    args: Sequence[Argument] = ()
    fields: Mapping[str, object] = field(default_factory=dict)  # further fields of the manifest
    notes: Sequence[str] = ()  # for the person who approves it, and for SKILL.md


@dataclass(frozen=True)
class ImportRefusal:
    source: SourceFile
    cause: str  # completes "cannot be imported: ...", and names the call that cannot work
    name: str = ""  # which of the file's commands, if it has several


class ScriptKind(Protocol):
    title: str  # such as "a bb-sites adapter"

    def recognises(self, source: SourceFile) -> bool: ...

    def convert(
        self, sources: Sequence[SourceFile], hosts: Sequence[str], run_in_cell: RunInCell
    ) -> Iterable[ImportDraft | ImportRefusal]:
        """`hosts` are those of `--host`. The importer adds them to each draft's own."""


def place_of(source: SourceFile) -> str:
    """Where the unmodified file is within the skill."""
    return f"{SOURCE_FOLDER}/{source.path}"
