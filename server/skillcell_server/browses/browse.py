"""One open interactive browse."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import asdict
from functools import partial

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import Event
from skillcell_server.base.clock import Clock
from skillcell_server.base.settings import Settings
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.commands.options import Step
from skillcell_server.browses.event_buffer import EventBuffer
from skillcell_server.browses.tips import Tips
from skillcell_server.browses.transcripts import Transcript, Transcripts
from skillcell_server.policy.caller import Caller
from skillcell_server.session.browser_session import BrowserSession
from skillcell_server.store import browses as stored
from skillcell_server.store.database import Database
from skillcell_server.store.schema import storable

MOST_STEPS = 2000


class LiveBrowse:
    session: BrowserSession  # set by whoever opens it

    def __init__(
        self,
        record: stored.BrowseRecord,
        opener: Caller,
        tips: Tips,
        *,
        settings: Settings,
        database: Database,
        transcripts: Transcripts,
    ) -> None:
        self.record = record
        self.opener = opener
        self.tips = tips
        self.events = EventBuffer()
        self.clock = Clock()
        self._settings = settings
        self._database = database
        self._transcripts = transcripts
        self._steps: list[Step] = []
        self._turn = asyncio.Lock()
        self._command: asyncio.Task[Reply] | None = None
        self._interruption: SkillcellError | None = None

    @property
    def busy(self) -> bool:
        return self._turn.locked()

    def note_step(self, step: Step) -> None:
        if len(self._steps) < MOST_STEPS:
            self._steps.append(step)

    async def perform(self, command: Command, files: Files) -> AsyncGenerator[Event | Reply, None]:
        async with self._turn:
            if not self.record.open:
                raise closed(self.record.id)
            async with aclosing(self.events.during(self._perform(command, files))) as items:
                async for item in items:
                    yield item

    async def save(self) -> None:
        if self._steps and not self.session.guarded.lost.is_set():
            self.session.steps.outcomes.note_writes()
            steps = [asdict(step) for step in self._steps]
            try:
                recording = await self.session.recording()
            except SkillcellError:
                await self._transcripts.forget(self.record.id)  # An earlier one would lack the last steps.
                raise
            await self._transcripts.save(self.record.id, Transcript(steps, recording))

    async def close(self) -> None:
        self.record.open = False
        self._interrupt(closed(self.record.id))
        try:
            await self.save()
        finally:
            await self.session.close()
            await self._store_use()

    async def _perform(self, command: Command, files: Files) -> Reply:
        timeout = self._settings.timeout
        late = SkillcellError(Reason.TIMED_OUT, f"The command took over {timeout:g} s")
        self.clock.start(timeout, lambda: self._interrupt(late), patience=self._settings.approval_wait)
        self._interruption, self._command = None, asyncio.create_task(self.session.perform(command, files))
        try:
            return await self._command
        except asyncio.CancelledError:
            if self._interruption:
                raise self._interruption from None
            raise
        finally:
            self._command = None  # or it would keep the reply
            self.clock.stop()
            self.record.used_at, self.record.commands = time.time(), self.session.audit.commands
            for tip in await self.tips.after_command():
                self.events.emit(tip)
            await self._store_use()

    def _interrupt(self, cause: SkillcellError) -> None:
        if self._command and self._command.cancel():
            self._interruption = cause

    async def _store_use(self) -> None:
        record = self.record
        record.visited = {
            storable(host): [
                {
                    "name": s.name,
                    "hosts": list(s.hosts),
                    "description": s.description,
                    "triggers": list(s.triggers),
                }
                for s in skills
            ]
            for host, skills in self.tips.visited.items()
        }
        values = {name: getattr(record, name) for name in ("used_at", "open", "commands", "visited")}
        write = partial(stored.update, browse_id=record.id, values=values)
        # The command has had its effect, so its reply must not be lost to a failing database.
        with suppress(SkillcellError):
            await (self._database.call(write) if record.open else self._database.tidy(write))


def closed(browse_id: str) -> SkillcellError:
    return SkillcellError(
        Reason.NOT_FOUND,
        f"The browse {browse_id} is closed or has expired",
        "Open another: skillcell browse open",
    )
