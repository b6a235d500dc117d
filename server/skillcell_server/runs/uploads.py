"""Files that arrive in chunks, ahead of the request that uses them. They wait on disk, encrypted."""

import asyncio
import hashlib
import io
import os
import re
import secrets
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import File
from skillcell_server.auth.cipher import Cipher
from skillcell_server.base.turns import Turns
from skillcell_server.runs.spool import pieces_of, require_disk_room

LIFETIME_SECONDS = 600
# A subject may keep this many times the largest file waiting.
_QUOTA_FACTOR = 10
_CHUNK_SECONDS = 60
# A file is its sealed chunks, each after its length. Then come a length of 0 and the size of the whole.
_NUMBER_BYTES = 8
_SMALL_BYTES = 1024 * 1024
_MOST_TAKEN_BYTES = 128 * 1024 * 1024


class Uploads:
    def __init__(self, folder: Path, max_bytes: int, cipher: Cipher) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._cipher = cipher
        self._writing: dict[Path, int] = {}
        self._receiving = Turns(each=4, total=16)
        self._taken: dict[asyncio.Task[Any], int] = {}  # by call
        self._given_back = asyncio.Event()

    async def receive(self, subject: str, chunks: AsyncIterable[bytes]) -> str:
        upload_id = secrets.token_hex(16)
        path = self._path(subject, upload_id)
        async with self._receiving.take(subject):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._writing[path] = 0
            try:
                with path.open("xb") as file:
                    await self._write(path, file, chunks)
            except BaseException:
                path.unlink(missing_ok=True)
                raise
            finally:
                del self._writing[path]
        return upload_id

    def check(self, subject: str, files: Iterable[File], max_bytes: int, what: str) -> int:
        """Their size. It refuses a missing upload or too many bytes, without reading any."""
        total = sum(self._size(subject, file) if file.upload_id else len(file.content) for file in files)
        if total > max_bytes:
            raise SkillcellError(
                Reason.TOO_LARGE, f"{what}: {total:,} bytes, over the limit of {max_bytes:,}"
            )
        return total

    async def take(
        self, subject: str, files: Iterable[File], max_bytes: int, what: str
    ) -> list[tuple[str, bytes]]:
        """`read`, for a call that keeps the files until it ends. It waits while other calls hold too much."""
        files, call = list(files), asyncio.current_task()
        if (size := self.check(subject, files, max_bytes, what)) > _SMALL_BYTES and call:
            if call not in self._taken:  # One that holds some never waits, so no two wait for each other.
                while self._taken and sum(self._taken.values()) + size > _MOST_TAKEN_BYTES:
                    self._given_back.clear()
                    await self._given_back.wait()
                call.add_done_callback(self._give_back)
            self._taken[call] = self._taken.get(call, 0) + size
        return await self.read(subject, files, max_bytes, what)

    async def read(
        self, subject: str, files: Iterable[File], max_bytes: int, what: str
    ) -> list[tuple[str, bytes]]:
        """Each file's path, as sent, and bytes. This uses up their uploads."""
        files = list(files)
        self.check(subject, files, max_bytes, what)
        return [
            (
                file.path,
                await asyncio.to_thread(self._whole, subject, file) if file.upload_id else file.content,
            )
            for file in files
        ]

    def pieces(self, subject: str, file: File) -> Iterator[bytes]:
        """Blocks, and uses up the file's upload."""
        if not file.upload_id:
            yield from pieces_of(file.content)
            return
        path = self._path(subject, file.upload_id)
        try:
            with path.open("rb") as stream:
                path.unlink()
                for number in count():
                    if not (length := int.from_bytes(stream.read(_NUMBER_BYTES))):
                        return
                    yield self._cipher.open(stream.read(length), _label(path, number))
        except FileNotFoundError:
            raise _missing(file) from None

    def forget_older_than(self, seconds: float) -> None:
        for path in self._folder.glob("*/*.upload"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime <= time.time() - seconds:
                    path.unlink()

    async def _write(self, path: Path, file: BinaryIO, chunks: AsyncIterable[bytes]) -> None:
        def append(chunk: bytes, number: int) -> None:
            require_disk_room(path.parent)
            sealed = self._cipher.seal(chunk, _label(path, number))
            file.writelines([len(sealed).to_bytes(_NUMBER_BYTES), sealed])

        stored, size, arriving = await asyncio.to_thread(self._stored_bytes, path.parent), 0, aiter(chunks)
        for number in count():
            if (chunk := await _in_time(arriving)) is None:
                break
            size += len(chunk)
            self._writing[path] = file.tell() + len(chunk)
            self._check_room(path, size, stored)
            await asyncio.to_thread(append, chunk, number)
        file.write(bytes(_NUMBER_BYTES) + size.to_bytes(_NUMBER_BYTES))

    def _check_room(self, path: Path, size: int, stored: int) -> None:
        if size > self._max_bytes:
            raise SkillcellError(
                Reason.TOO_LARGE, f"The upload is over the limit of {self._max_bytes:,} bytes"
            )
        writing = sum(size for other, size in self._writing.items() if other.parent == path.parent)
        if stored + writing > self._max_bytes * _QUOTA_FACTOR + _SMALL_BYTES:  # with room for the seals
            raise SkillcellError(
                Reason.OVERLOADED, "Too many of your uploads are waiting", "Use them, or wait ten minutes"
            )

    def _stored_bytes(self, folder: Path) -> int:
        total = 0
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                total += 0 if path in self._writing else path.stat().st_size
        return total

    def _size(self, subject: str, file: File) -> int:
        try:
            with self._path(subject, file.upload_id).open("rb") as stream:
                stream.seek(max(stream.seek(0, os.SEEK_END) - _NUMBER_BYTES, 0))
                return int.from_bytes(stream.read())
        except FileNotFoundError:
            raise _missing(file) from None

    def _whole(self, subject: str, file: File) -> bytes:
        whole = io.BytesIO()
        whole.writelines(self.pieces(subject, file))
        return whole.getvalue()

    def _give_back(self, call: asyncio.Task[Any]) -> None:
        del self._taken[call]
        self._given_back.set()

    def _path(self, subject: str, upload_id: str) -> Path:
        if not re.fullmatch("[0-9a-f]{32}", upload_id):
            raise SkillcellError(Reason.BAD_USAGE, f"{upload_id[:64]!r} is not an upload id")
        return self._folder / hashlib.sha256(subject.encode()).hexdigest()[:32] / f"{upload_id}.upload"


async def _in_time(chunks: AsyncIterator[bytes]) -> bytes | None:
    try:
        async with asyncio.timeout(_CHUNK_SECONDS):
            return await anext(chunks, None)
    except TimeoutError:
        message = f"Nothing of the upload arrived for {_CHUNK_SECONDS} s"
        raise SkillcellError(Reason.TIMED_OUT, message, "Upload it again") from None


def _label(path: Path, number: int) -> str:
    return f"part {number} of the upload {path.stem}"


def _missing(file: File) -> SkillcellError:
    return SkillcellError(
        Reason.NOT_FOUND, f"The upload for {file.path[:200]!r} has expired or was used", "Upload it again"
    )
