"""Files that arrive in chunks, ahead of the request that uses them."""

import asyncio
import hashlib
import re
import secrets
import time
from collections.abc import AsyncIterable, Iterable
from contextlib import suppress
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import File

_LIFETIME_SECONDS = 600
# A subject may keep this many times the largest file waiting.
_QUOTA_FACTOR = 10


class Uploads:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._writing: dict[Path, int] = {}

    async def receive(self, subject: str, chunks: AsyncIterable[bytes]) -> str:
        upload_id = secrets.token_hex(16)
        path = self._path(subject, upload_id)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        stored = await asyncio.to_thread(self._stored_bytes, path.parent)
        self._writing[path] = 0
        try:
            with path.open("xb") as file:
                async for chunk in chunks:
                    self._writing[path] += len(chunk)
                    self._check_room(path, stored)
                    await asyncio.to_thread(file.write, chunk)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        finally:
            del self._writing[path]
        return upload_id

    def check(self, subject: str, files: Iterable[File], max_bytes: int, what: str) -> None:
        """Refuse a missing upload or too many bytes, without reading any."""
        total = 0
        for file in files:
            try:
                total += (
                    self._path(subject, file.upload_id).stat().st_size
                    if file.upload_id
                    else len(file.content)
                )
            except FileNotFoundError:
                raise _missing(file) from None
        if total > max_bytes:
            raise SkillcellError(
                Reason.TOO_LARGE, f"{what}: {total:,} bytes, over the limit of {max_bytes:,}"
            )

    async def take(
        self, subject: str, files: Iterable[File], max_bytes: int, what: str
    ) -> list[tuple[str, bytes]]:
        """Each file's path, as sent, and bytes. This uses up their uploads."""
        files = list(files)
        self.check(subject, files, max_bytes, what)
        return [
            (
                file.path,
                await asyncio.to_thread(self._consume, subject, file) if file.upload_id else file.content,
            )
            for file in files
        ]

    def forget_expired(self) -> None:
        for path in self._folder.glob("*/*.upload"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _LIFETIME_SECONDS:
                    path.unlink()

    def _check_room(self, path: Path, stored: int) -> None:
        if self._writing[path] > self._max_bytes:
            raise SkillcellError(
                Reason.TOO_LARGE, f"The upload is over the limit of {self._max_bytes:,} bytes"
            )
        writing = sum(size for other, size in self._writing.items() if other.parent == path.parent)
        if stored + writing > self._max_bytes * _QUOTA_FACTOR:
            raise SkillcellError(
                Reason.OVERLOADED, "Too many of your uploads are waiting", "Use them, or wait ten minutes"
            )

    def _stored_bytes(self, folder: Path) -> int:
        total = 0
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                total += 0 if path in self._writing else path.stat().st_size
        return total

    def _consume(self, subject: str, file: File) -> bytes:
        path = self._path(subject, file.upload_id)
        try:
            content = path.read_bytes()
            path.unlink()
        except FileNotFoundError:
            raise _missing(file) from None
        return content

    def _path(self, subject: str, upload_id: str) -> Path:
        if not re.fullmatch("[0-9a-f]{32}", upload_id):
            raise SkillcellError(Reason.BAD_USAGE, f"{upload_id[:64]!r} is not an upload id")
        return self._folder / hashlib.sha256(subject.encode()).hexdigest()[:32] / f"{upload_id}.upload"


def _missing(file: File) -> SkillcellError:
    return SkillcellError(
        Reason.NOT_FOUND, f"The upload for {file.path[:200]!r} has expired or was used", "Upload it again"
    )
