"""All that is large in a run: its skill, recording, inputs and arguments. While it waits they are on disk."""

import asyncio
import io
import pickle
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from skillcell.skills.folder import replay_har
from skillcell.v1.run_pb2 import RunRequest
from skillcell_server.browser.engine import Recording, parse_har
from skillcell_server.runs import har_process
from skillcell_server.runs.plan import RunPlan
from skillcell_server.runs.spool import Spool, Spooled, pieces_of
from skillcell_server.runs.uploads import Uploads

_LARGEST_HAR_FOR_A_THREAD = 4 * 1024 * 1024


class RunFiles:
    """A spool is authenticated by a key that only this process has, so its pickles are our own."""

    def __init__(self, spool: Spool, uploads: Uploads, har_parser: Executor) -> None:
        self.inputs: dict[str, bytes | Spooled] = {}
        self.weight = 0  # the bytes that it keeps in memory while it runs
        self._spool = spool
        self._uploads = uploads
        self._har_parser = har_parser
        self._skill: dict[str, bytes] = {}
        self._recording: Recording | Spooled | None = None
        self._rest: Spooled | None = None

    async def take(self, plan: RunPlan, request: RunRequest, max_bytes: int) -> None:
        """This uses up the request's uploads."""
        subject = plan.caller.subject
        if request.replay:
            name, har = replay_har(plan.skill.folder)
            await self._parse(name, pieces_of(har), len(har))
        elif request.HasField("har"):
            size = self._uploads.check(subject, [request.har], max_bytes, "The HAR file")
            await self._parse(
                request.har.path or "the HAR file", self._uploads.pieces(subject, request.har), size
            )
        for file in request.inputs:
            if file.upload_id:
                pieces = self._uploads.pieces(subject, file)
                self.inputs[file.path] = await asyncio.to_thread(self._spool.put, pieces)
            else:
                self.inputs[file.path] = content = file.content
                self.weight += len(content)
        texts = (*plan.argv, *plan.environment, *plan.environment.values())
        self.weight += sum(map(len, plan.skill.folder.files.values())) + sum(map(len, texts))

    async def put_away(self, plan: RunPlan) -> RunPlan:
        """Returns the plan without what has gone to the disk."""
        await asyncio.to_thread(self._put_away, plan)
        return without_files(plan)

    async def load(self, plan: RunPlan) -> RunPlan:
        """Returns the whole plan, for a run that starts."""
        files = plan.skill.folder.files
        if self._rest:
            files, argv, environment, warnings = await asyncio.to_thread(_unpickled, self._rest)
            plan = replace(plan, argv=argv, environment=environment, warnings=warnings)
        if isinstance(self._recording, Spooled):
            self._recording = await asyncio.to_thread(_unpickled, self._recording)
        if plan.session and isinstance(self._recording, Recording):
            rules = replace(plan.session.rules, replay=self._recording)
            plan = replace(plan, session=replace(plan.session, rules=rules))
        self._skill = dict(files)
        return _with_files(plan, self._skill)

    def close(self) -> None:
        """Empties what it gave out. Cycles keep a finished session alive until Python next collects them."""
        if isinstance(self._recording, Recording):
            vars(self._recording).update(vars(Recording(self._recording.name, ())))
        self._skill.clear()
        self.inputs.clear()
        self._spool.close()

    async def _parse(self, name: str, pieces: Iterator[bytes], size: int) -> None:
        if size <= _LARGEST_HAR_FOR_A_THREAD:
            self._recording = await asyncio.to_thread(lambda: parse_har(b"".join(pieces), name))
            size = max(size, self._recording.size)
        else:
            self._recording = await asyncio.get_running_loop().run_in_executor(
                self._har_parser, har_process.parse_into, self._spool, name, pieces, size
            )
            size = max(size, len(self._recording))
        self.weight += size

    def _put_away(self, plan: RunPlan) -> None:
        self._rest = self._pickled(
            (dict(plan.skill.folder.files), plan.argv, plan.environment, plan.warnings)
        )
        if isinstance(self._recording, Recording):
            self._recording = self._pickled(self._recording)
        for path, content in list(self.inputs.items()):
            if isinstance(content, bytes):
                self.inputs[path] = self._spool.put(pieces_of(content))

    def _pickled(self, value: object) -> Spooled:
        return self._spool.put(pieces_of(pickle.dumps(value)))


def without_files(plan: RunPlan) -> RunPlan:
    return replace(_with_files(plan, {}), argv=(), environment={}, warnings=())


def _with_files(plan: RunPlan, files: dict[str, bytes]) -> RunPlan:
    return replace(plan, skill=replace(plan.skill, folder=replace(plan.skill.folder, files=files)))


def _unpickled(spooled: Spooled) -> Any:
    """Piece by piece, so that there is no second copy, and the event loop runs in between."""
    return pickle.load(io.BufferedReader(_PieceReader(spooled.pieces())))


class _PieceReader(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._piece = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self._piece.readinto(buffer)):
            self._piece = io.BytesIO(next(self._pieces, b""))
            count = self._piece.readinto(buffer)
        return count
