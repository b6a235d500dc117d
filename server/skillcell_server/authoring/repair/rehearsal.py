"""A live run that changes nothing on the site. It ends at the first request that would."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from skillcell.errors import Reason, SkillcellError
from skillcell_server.authoring.repair.expected_writes import ExpectedWrites, named
from skillcell_server.authoring.repair.recorded import RecordedRun, is_check
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.gate.gatekeeper import HeldAction
from skillcell_server.browser.guard.questions import Picture
from skillcell_server.browser.network.journal import JournalEntry
from skillcell_server.browser.outcomes.seen_writes import seen_write
from skillcell_server.policy.consent import HeldWrite
from skillcell_server.policy.fates import Fate
from skillcell_server.policy.rehearsal import may_sign_in, rehearsal_rules
from skillcell_server.policy.write_rules import GuardRules
from skillcell_server.profiles.profile_use import ProfileUse
from skillcell_server.runs.plan import RunPlan
from skillcell_server.session.audit import Audit
from skillcell_server.session.browser_session import BrowserSession

Send = Callable[[Command], Awaitable[Reply]]
Conduct = Callable[[BrowserSession, Command, Send], Awaitable[Reply]]
"""Carries out one of the script's commands, by way of `Send`."""

_WRITE_SECONDS = 10
_MOST_DROPPED = 5


@dataclass
class Rehearsal:
    """What one such run expects, and what came of it."""

    recorded: RecordedRun
    expected: ExpectedWrites
    conduct: Conduct
    acted_on: set[str]
    steps: int = 0
    stop: str = ""  # why it went no further, if a request or the gate ended it
    problem: str = ""  # set if that was not as in the recording
    held_as_recorded: bool = False
    dropped: dict[str, str] = field(default_factory=dict)  # the page's other writes, with how each differs

    def adapt(self, plan: RunPlan) -> RunPlan:
        assert plan.session
        usual = plan.session.guard
        rules, kind = rehearsal_rules(usual, plan.session.scopes), partial(_RehearsalSession, self, usual)
        return replace(plan, session=replace(plan.session, guard=rules, browser_session=kind))


class _RehearsalSession(BrowserSession):
    """No question of its reaches a person, a grant or a waiver."""

    def __init__(
        self,
        rehearsal: Rehearsal,
        usual: GuardRules,
        guarded: GuardedContext,
        options: SessionOptions,
        audit: Audit,
        profile: ProfileUse | None,
    ) -> None:
        super().__init__(
            guarded, replace(options, approve=self._at_gate, approve_write=self._held), audit, profile
        )
        self._rehearsal, self._usual = rehearsal, usual
        self._stopped = asyncio.Event()
        self._gated: asyncio.TimerHandle | None = None

    async def perform(self, command: Command, files: Files) -> Reply:
        if not self._rehearsal.steps:
            await self._keep_storage_out_of_profile()
        if not (self._stopped.is_set() or is_check(command)):
            self._rehearsal.steps += 1
            # "Delete all" still deletes after it has been given a milder name.
            was_gated = self._rehearsal.recorded.was_gated(self._rehearsal.steps, command)
            self.state.gatekeeper.confirm_each = self.state.options.confirm_each or was_gated
        return await self._rehearsal.conduct(self, command, partial(self._until_stopped, files=files))

    async def finish(self) -> None:
        if self._rehearsal.expected.first and not self._stopped.is_set():  # An autosave comes a little later.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), _WRITE_SECONDS)
        if self._stopped.is_set():
            raise self._ending()
        await super().finish()

    async def _keep_storage_out_of_profile(self) -> None:
        """As after a script. A page may keep a held write there, and send it on the next visit."""
        network = self.guarded.network
        before_script, network.before_script = network.before_script, partial(asyncio.sleep, 0)
        await before_script()

    async def _until_stopped(self, command: Command, files: Files) -> Reply:
        if self._stopped.is_set():
            raise self._ending()
        work = asyncio.create_task(super().perform(command, files))
        stopped = asyncio.create_task(self._stopped.wait())
        try:
            await asyncio.wait([work, stopped], return_when=asyncio.FIRST_COMPLETED)
            if self._gated:
                await stopped
            if not self._stopped.is_set():
                return work.result()
        finally:
            for task in work, stopped:
                task.cancel()
            await asyncio.gather(work, stopped, return_exceptions=True)
        raise self._ending()

    def _stop(self, why: str, problem: str = "") -> None:
        if not self._stopped.is_set():
            self.guarded.stop_sending()
            self._rehearsal.stop, self._rehearsal.problem = why, problem
            self.audit.refusal = self._ending()
            self._stopped.set()

    def _ending(self) -> SkillcellError:
        message = f"The trial for a repair ends here: {self._rehearsal.stop}"
        return SkillcellError(Reason.APPROVAL_NEEDED, message, details={"kind": "write"})

    async def _at_gate(self, action: HeldAction) -> None:
        """Even a GET may do it, so the action goes ahead only with the network cut, to show what it sends."""
        self.guarded.stop_sending()
        if self._gated:
            return
        first = self._rehearsal.expected.first
        why, problem = f'{action.action} "{action.name}" needs a person\'s approval', ""
        if first and first.step <= self._rehearsal.steps:
            problem = f"{why}, and did not send {named(first.write)}"
        loop = asyncio.get_running_loop()
        self._gated = loop.call_later(_WRITE_SECONDS if problem else 0, self._stop, why, problem)
        self.on_close.callback(self._gated.cancel)

    async def _held(self, held: HeldWrite, _picture: Picture) -> str:
        rehearsal, expected = self._rehearsal, self._rehearsal.expected
        entry = next((one for one in self.state.journal.since(0) if _is_of(one, held)), None)
        if not (entry and entry.write):
            self._stop("a request was held", "a request was held that is too large to compare")
            return Fate.BLOCKED
        if may_sign_in(entry.write, expected.sign_ins, self._usual) and not self.guarded.network.is_stopped:
            return Fate.GRANTED
        write = await asyncio.to_thread(seen_write, entry, self.redact)
        differences = await asyncio.to_thread(expected.differences, write, rehearsal.acted_on)
        how = "is not the recorded request" + (f": {'; '.join(differences)}" if differences else "")
        if differences == [] and not self._stopped.is_set():
            rehearsal.held_as_recorded = True
            self._stop(f"{named(write)} was held, and matches the recorded request")
        elif entry.is_navigation or entry.command == "fetch":
            self._stop(f"{named(write)} was held", f"{named(write)} was held, and {how}")
        elif len(rehearsal.dropped) < _MOST_DROPPED or differences:
            rehearsal.dropped[named(write)] = how
        return Fate.BLOCKED


def _is_of(entry: JournalEntry, held: HeldWrite) -> bool:
    write = entry.write  # The journal drops a large body, and keeps its fields.
    return entry.fate is Fate.HELD and bool(
        write and write.url == held.url and write.data in (held.body, b"")
    )
