"""Keeps on disk what would otherwise wait in memory.

The file has no name and its key is never stored, so nothing of it is left after a crash.
"""

import asyncio
import shutil
import tempfile
import threading
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from skillcell.errors import Reason, SkillcellError

PIECE_BYTES = 512 * 1024
_LENGTH_BYTES = 4
_NONCE_BYTES = 12
_MOST_KEPT_FREE = 256 * 1024 * 1024


def pieces_of(data: bytes) -> Iterator[bytes]:
    return (data[start : start + PIECE_BYTES] for start in range(0, len(data), PIECE_BYTES))


def require_disk_room(folder: Path) -> None:
    """Callers' files never take the last of a disk, which the database needs."""
    disk = shutil.disk_usage(folder)
    if disk.free < min(disk.total // 20, _MOST_KEPT_FREE):
        raise SkillcellError(
            Reason.STORE_UNAVAILABLE,
            "The server's disk is too full to take these files",
            "Free some space, or try again when fewer runs are queued",
        )


@dataclass(frozen=True)
class Spooled:
    """Reading it blocks, except by `async for`."""

    spool: "Spool"
    start: int
    end: int
    size: int

    def __len__(self) -> int:
        return self.size

    def pieces(self) -> Iterator[bytes]:
        offset = self.start
        while offset < self.end:
            piece, offset = self.spool.read_at(offset)
            yield piece

    def read(self) -> bytes:
        return b"".join(self.pieces())

    async def __aiter__(self) -> AsyncIterator[bytes]:
        pieces = self.pieces()
        while (piece := await asyncio.to_thread(next, pieces, None)) is not None:
            yield piece


class Spool:
    """It costs nothing until it is written to. One thread at a time may write."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._opened: tuple[IO[bytes], AESGCM] | None = None
        self._closed = False
        self._end = self._written = 0
        self._lock = threading.Lock()

    def put(self, pieces: Iterable[bytes]) -> Spooled:
        """Blocks. Each piece is read back as it was given."""
        start, size = self._end, 0
        for piece in pieces:
            self._append(piece)
            size += len(piece)
        return Spooled(self, start, self._end, size)

    def read_at(self, offset: int) -> tuple[bytes, int]:
        """A piece, and the offset of the next."""
        with self._lock:
            file, cipher = self._open()
            file.seek(offset)
            sealed = file.read(int.from_bytes(file.read(_LENGTH_BYTES)))
        plain = cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], offset.to_bytes(8))
        return plain, offset + _LENGTH_BYTES + len(sealed)

    def close(self) -> None:
        with self._lock:
            self._closed, opened, self._opened = True, self._opened, None
        if opened:  # Freeing a large file takes a while.
            threading.Thread(target=_discard, args=[opened[0]]).start()

    def _append(self, piece: bytes) -> None:
        require_disk_room(self._folder)
        with self._lock:
            file, cipher = self._open()
            self._written += 1  # also if the write fails, so that no nonce is used twice
            nonce = self._written.to_bytes(_NONCE_BYTES)
            sealed = nonce + cipher.encrypt(nonce, piece, self._end.to_bytes(8))
            file.seek(self._end)
            file.write(len(sealed).to_bytes(_LENGTH_BYTES) + sealed)
            file.flush()
            self._end += _LENGTH_BYTES + len(sealed)

    def _open(self) -> tuple[IO[bytes], AESGCM]:
        if self._closed:
            raise SkillcellError(Reason.CANCELLED, "The call has ended")
        if self._opened is None:
            file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 (`close` does)
            self._opened = file, AESGCM(AESGCM.generate_key(256))
        return self._opened


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # what a full disk did not take
        file.close()
