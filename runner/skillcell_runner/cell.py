"""A cell as the server holds it: a sandbox from a back end, with the guest running inside."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Protocol

from skillcell_runner.errors import RunnerError, SandboxUnavailable
from skillcell_runner.framing import PIECE_BYTES, Frame, encode, frame_parts, malformed
from skillcell_runner.guest.frames import Kind
from skillcell_runner.stream_limits import FrameDecoder

CLEANING_SECONDS = 10


class Sandbox(Protocol):
    """What a back end makes: a locked-down process that runs the bootstrap, and its stdin and stdout."""

    id: str
    setup: Mapping[str, object]  # What the guest must do to complete the locks.
    no_bun_hint: str

    @property
    def fresh(self) -> bool:
        """False once too little of its life is left for a whole run."""

    async def read(self) -> bytes:
        """Return some output, or nothing at its end."""

    async def write(self, data: bytes) -> None:
        """Send all of `data` in one piece, whatever else is being written."""

    async def why_ended(self) -> RunnerError: ...

    async def destroy(self) -> None:
        """Called once. When it returns, nothing of the sandbox runs."""


class Cell:
    def __init__(self, sandbox: Sandbox, memory_bytes: int, on_destroyed: Callable[["Cell"], None]) -> None:
        self.id, self.memory_bytes = sandbox.id, memory_bytes
        self.facts: Mapping[str, bool] = {}  # What the guest found, before any skill could affect it.
        self._sandbox, self._on_destroyed = sandbox, on_destroyed
        self._decoder = FrameDecoder()
        self._idle_read: asyncio.Task[bytes] | None = None  # A waiting guest is silent, so this sees it die.
        self._destruction: asyncio.Task[None] | None = None
        self._sending = asyncio.Lock()
        self._used = self._ended = False
        self.serves_batch = False  # Set before its first job. All its jobs must then have the same files.
        self.has_files = False
        self.job_has_exited = False

    @property
    def alive(self) -> bool:
        if self._ended or self._destruction is not None:
            return False
        return self._idle_read is None or (not self._idle_read.done() and self._sandbox.fresh)

    async def boot(self, guest: bytes, imports: Sequence[str], expects_bun: bool) -> None:
        setup = json.dumps({**self._sandbox.setup, "imports": list(imports), "expects_bun": expects_bun})
        await self.send(guest + encode(Kind.SETUP, 0, setup.encode()))
        frame = await self.receive()
        if frame.kind != Kind.READY:
            raise malformed(f"it began with a {frame.kind.name} frame")
        self.facts = frame.fields(bun=bool, network_cut=bool, reached_canary=bool)
        self._idle_read = asyncio.create_task(self._read())

    def claim(self, needs_bun: bool, max_file_bytes: int) -> None:
        if self._used:
            raise RuntimeError("a cell serves one job")
        self._used = True
        if needs_bun and not self.facts["bun"]:
            message = "This skill is written in TypeScript, and the cell has no Bun."
            raise SandboxUnavailable(message, self._sandbox.no_bun_hint)
        self._decoder.allow_files(max_file_bytes)

    async def why_not_reusable(self) -> str:
        """After a batch's job. With "", the guest has found the cell clean, and it takes another job."""
        if not (self.job_has_exited and self.alive and self._sandbox.fresh):
            return "it has ended or is too old" if self.job_has_exited else "its job was cut short"
        self.job_has_exited = False
        try:
            async with asyncio.timeout(CLEANING_SECONDS):
                frame = await self.receive()
        except (TimeoutError, RunnerError):
            return "it did not report"
        if frame.kind != Kind.CLEANED or frame.payload:
            return f"not as it was: {frame.text[:200]}"
        self._used = False
        self._idle_read = asyncio.create_task(self._read())
        return ""

    async def send(self, data: bytes) -> None:
        await self._write([data])

    async def send_frame(self, kind: Kind, number: int, *fields: bytes) -> None:
        """A large one goes in pieces, and is never copied whole."""
        parts = frame_parts(kind, number, *fields)
        if sum(map(len, parts)) <= PIECE_BYTES:
            await self.send(b"".join(parts))
            return
        pieces = (part[at : at + PIECE_BYTES] for part in parts for at in range(0, len(part), PIECE_BYTES))
        # Shielded, since half a frame would leave the guest reading the next one as the rest.
        await asyncio.shield(self._write(pieces))

    async def _write(self, pieces: Iterable[bytes]) -> None:
        try:
            async with self._sending:
                for piece in pieces:
                    await self._sandbox.write(piece)
        except OSError:
            self._ended = True  # The reader meets the end of the stream, and finds out why.

    async def receive(self, before_out_file: Callable[[int], Awaitable[None]] | None = None) -> Frame:
        """`before_out_file` gets the size of a file that is arriving, and may hold it up."""
        while (frame := self._decoder.pop()) is None:
            if before_out_file and (size := self._decoder.arriving_out_bytes):
                await before_out_file(size)
            reading, self._idle_read = self._idle_read, None
            data = await (reading or self._read())
            if not data:
                self._ended = True
                raise await self._sandbox.why_ended()
            self._decoder.feed(data)
        if frame.kind == Kind.FAILED:
            raise SandboxUnavailable(
                f"The process that runs the skill in its cell failed: {frame.text}", "Run `skillcell doctor`."
            )
        return frame

    async def destroy(self) -> None:
        """Idempotent, and carried through even if the caller is cancelled."""
        if self._destruction is None:
            self._destruction = asyncio.create_task(self._destroy())
        await asyncio.shield(self._destruction)

    async def _destroy(self) -> None:
        if self._idle_read is not None:
            self._idle_read.cancel()
            await asyncio.wait([self._idle_read])
            self._idle_read = None
        try:
            await self._sandbox.destroy()
        finally:
            self._decoder = FrameDecoder()  # The old one may hold most of a large file.
            self._on_destroyed(self)

    async def _read(self) -> bytes:
        try:
            return await self._sandbox.read()
        except (OSError, EOFError):
            return b""
