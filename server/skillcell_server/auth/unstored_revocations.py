"""Revocations that the database has not taken yet. Their file has its room ahead of a full disk."""

from contextlib import suppress
from pathlib import Path

EVERY_TOKEN = "*"  # for a rotation that retires the old keys
_FILE_BYTES = 16 * 1024


class UnstoredRevocations:
    def __init__(self, home: Path) -> None:
        self._path = home / "revocations"
        self._ids = set(self._path.read_text().split()) if self._path.exists() else set()
        self._write()

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(self._ids)

    def add(self, token_id: str) -> None:
        self._ids.add(token_id)
        self._write()

    def remove(self, token_ids: frozenset[str]) -> None:
        self._ids -= token_ids
        self._write()

    def _write(self) -> None:
        # In place, since a new file would need new room. Memory has them in any case.
        with suppress(OSError), self._path.open("r+" if self._path.exists() else "w") as file:
            file.write(" ".join(sorted(self._ids)).ljust(_FILE_BYTES))
            file.truncate()
