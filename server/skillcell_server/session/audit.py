"""A session's record: one line for each command, whatever became of it."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.audit_lines import audit_line
from skillcell_server.browser.commands.command import Command
from skillcell_server.secrets.marking import OWN_REFS, Marked
from skillcell_server.session.wire import http_status
from skillcell_server.store.runs import AuditLine

# Each command leaves a line, so this bounds what one session can put on the disk.
MOST_COMMANDS = 50_000


class AuditStore(Protocol):
    def check_room(self) -> None: ...

    def audit(self, line: AuditLine) -> None: ...


class Audit:
    def __init__(self, owner_id: str, store: AuditStore, on_failure: Callable[[Reason], None]) -> None:
        self.commands = 0
        self.browser_seconds = 0.0
        self.latest_line = ""  # of a command that is still under way
        self.refusal: SkillcellError | None = None  # that has ended the run, and so cancels its command
        self._page_status = 0
        self._owner_id = owner_id
        self._store = store
        self._on_failure = on_failure

    def note_status(self, status: int) -> None:
        """The site's HTTP status, for the line under way."""
        self._page_status = status

    @contextmanager
    def recording(self, command: Command, redact: Callable[[str], str]) -> Iterator[None]:
        """A command that could not be recorded does not start."""
        self._store.check_room()
        if self.commands >= MOST_COMMANDS:
            raise SkillcellError(Reason.CELL_MISBEHAVED, f"Over {MOST_COMMANDS:,} browser commands were sent")
        position, at, began = self.commands, time.time(), time.perf_counter()
        self.commands += 1
        error, line = None, audit_line(command)
        self.latest_line = line
        try:
            yield
        except asyncio.CancelledError:
            error = self.refusal or SkillcellError(Reason.CANCELLED, "cancelled")
            if self.refusal:
                self._on_failure(error.reason)
            raise
        except SkillcellError as failure:
            error = failure
            self._on_failure(error.reason)
            raise
        finally:
            seconds = time.perf_counter() - began
            self.browser_seconds += seconds
            self.latest_line = ""
            status, reason = (http_status(error), error.reason.name) if error else (200, "")
            page_status, self._page_status = self._page_status, 0
            shown = str(redact(Marked(line, OWN_REFS)))
            self._store.audit(
                AuditLine(self._owner_id, position, at, shown, status, reason, seconds * 1000, page_status)
            )
