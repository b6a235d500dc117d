"""One requester's use of one browser context. Every browser command passes through `Visit.perform`."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack

from skillcell.errors import Reason, SkillcellError
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.commands.table import audit_line
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.policy.requester import Requester
from skillcell_server.profiles.profiles import ProfileUse
from skillcell_server.session.session import Session
from skillcell_server.session.wire import http_status
from skillcell_server.store.history import History
from skillcell_server.store.runs import AuditLine

# Each command leaves an audit line, so this bounds what one requester can put on the disk.
MOST_COMMANDS = 50_000


def browser_died() -> SkillcellError:
    return SkillcellError(
        Reason.BROWSER_UNAVAILABLE,
        "The browser died",
        "A new one is starting. Nothing was tried again: check what was done before you repeat it",
    )


class Visit:
    def __init__(
        self,
        requester: Requester,
        guarded: GuardedContext,
        session: Session,
        *,
        history: History,
        on_refusal: Callable[[Reason], None],
        profile: ProfileUse | None,
        held: AsyncExitStack,
    ) -> None:
        self.guarded = guarded
        self.session = session
        self.browser_seconds = 0.0
        self.commands = 0
        self.latest_line = ""  # of a command that is still under way
        self._requester = requester
        self._history = history
        self._on_refusal = on_refusal
        self._profile = profile
        self._held = held
        self._asked_for = ""  # the latest page that the requester named itself

    async def perform(self, command: Command, files: Files) -> Reply:
        self._history.check_room()
        if self.commands >= MOST_COMMANDS:
            raise SkillcellError(Reason.CELL_MISBEHAVED, f"Over {MOST_COMMANDS:,} browser commands were sent")
        position, at, began = self.commands, time.time(), time.perf_counter()
        self.commands += 1
        error, self.latest_line = None, audit_line(command)
        try:
            return await self._execute(command, files)
        except asyncio.CancelledError:
            error = SkillcellError(Reason.CANCELLED, "cancelled")
            raise
        except Exception as fault:
            error = browser_died() if self.guarded.lost.is_set() else as_skillcell_error(fault)
            self._on_refusal(error.reason)
            raise error from None
        finally:
            seconds = time.perf_counter() - began
            self.browser_seconds += seconds
            line, self.latest_line = self.session.redact(audit_line(command)), ""
            status, reason = (http_status(error), error.reason.name) if error else (200, "")
            self._history.audit(
                AuditLine(self._requester.id, position, at, line, status, reason, seconds * 1000)
            )

    async def _execute(self, command: Command, files: Files) -> Reply:
        if self._profile is None:
            return await self.session.execute(command, files)
        try:
            reply = await self.session.execute(command, files)
        except SkillcellError as error:
            if error.reason is Reason.COMMAND_FAILED:  # as when a sign-in page lacks the element
                self._profile.check_read(self.session.url, self._asked_for)
            raise
        if command.name in ("goto", "newtab") and command.args:
            self._asked_for = command.args[0]
        if reply.untrusted:
            self._profile.check_read(self.session.url, self._asked_for)
        return reply

    async def recording(self) -> bytes:
        return await self.guarded.recording(self.session.redact)

    async def close(self) -> None:
        if self.session.unsaved_downloads:
            self._requester.warn("A page started a download that was not kept. `save-download` keeps one")
        await self._held.aclose()
