"""Writes runs and audit lines. Lines go in batches; what a failing database refused is tried again."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from skillcell.errors import SkillcellError
from skillcell_server.store import runs as stored
from skillcell_server.store.database import Database
from skillcell_server.store.writes import WriteLine
from skillcell_server.store.writes import save as save_write_lines

_MOST_UNSAVED_LINES = 50_000

Write = Callable[[Connection], None]


class History:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lines: list[stored.AuditLine] = []
        self._writes: list[Write] = []
        self._write_lines: dict[tuple[str, int], WriteLine] = {}
        self._failure: SkillcellError | None = None
        self._flushing = asyncio.Lock()

    async def begin(self, record: stored.RunRecord) -> None:
        try:
            await self._database.call(lambda db: stored.add(db, record))
        except SkillcellError as error:
            self._failure = error
            # Only the database's answer may have been lost, and the run would then never end.
            self._database.put_off(partial(stored.remove, run_id=record.id))
            raise

    @property
    def may_lag(self) -> bool:
        """Whether a success may be told before it is stored: the store works, and only we read it."""
        return self._failure is None and not self._database.shared

    def check_room(self) -> None:
        """No command runs that could not be audited."""
        if self._failure and len(self._lines) >= _MOST_UNSAVED_LINES:
            raise SkillcellError(self._failure.reason, self._failure.message, self._failure.hint)

    def audit(self, line: stored.AuditLine) -> None:
        self._lines.append(line)

    def log_write(self, line: WriteLine) -> None:
        self._write_lines[line.owner, line.position] = line

    def finish(self, record: stored.RunRecord, stderr: str, screenshot: bytes | None) -> None:
        self._writes.append(lambda db: stored.finish(db, record, stderr, screenshot))

    async def flush(self) -> None:
        # A caller that is cancelled must not take the batch with it.
        await asyncio.shield(self._flush())

    async def settle(self) -> None:
        """Flush for a reader, who can have what is stored even while the disk is full."""
        with suppress(SkillcellError):
            await self.flush()

    async def _flush(self) -> None:
        async with self._flushing:
            lines, writes, write_lines = self._lines, self._writes, self._write_lines
            if not lines and not writes and not write_lines:
                return
            self._lines, self._writes, self._write_lines = [], [], {}

            def save(connection: Connection) -> None:
                stored.add_audit(connection, lines)
                save_write_lines(connection, write_lines.values())
                for write in writes:
                    write(connection)

            try:
                await self._database.call(save)
                self._failure = None
            except SkillcellError as error:
                self._lines[:0], self._writes[:0], self._failure = lines, writes, error
                self._write_lines = write_lines | self._write_lines
                raise
