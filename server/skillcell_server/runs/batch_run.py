"""One input's run. It is a run like any other, but for its lane's cell and its pace."""

from contextlib import AsyncExitStack
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.backend import Cell
from skillcell_server.runs.channel import Channel
from skillcell_server.runs.lane import Lane
from skillcell_server.runs.plan import RunPlan
from skillcell_server.runs.run import Run, RunParts
from skillcell_server.runs.run_files import RunFiles
from skillcell_server.session.pacing import MOST_WAITING_SECONDS, BatchLimits, SessionPace
from skillcell_server.session.plan import SessionPlan
from skillcell_server.session.session import AnySession
from skillcell_server.store.runs import RunRecord


class BatchFiles(RunFiles):
    """They serve all of a batch's runs."""

    def close(self) -> None:
        """A run's end leaves them alone."""

    def close_for_good(self) -> None:
        super().close()


@dataclass(frozen=True)
class BatchTerms:
    """What a batch's runs share."""

    files: BatchFiles
    limits: BatchLimits
    same_session: bool


class BatchRun(Run):
    is_stored_at_once = False  # Upkeep stores a second's successes in one transaction.
    _other_waits = MOST_WAITING_SECONDS

    def __init__(
        self, plan: RunPlan, record: RunRecord, parts: RunParts, terms: BatchTerms, lane: Lane
    ) -> None:
        super().__init__(plan, terms.files, record, parts)
        self._terms, self._lane = terms, lane
        self._pace: SessionPace | None = None
        self._session_is_sound = False

    async def _take_cell(self, held: AsyncExitStack) -> Cell:
        cell = await self._lane.take_cell(self.plan.skill.folder.language)
        held.callback(self._lane.return_cell, cell)
        return cell

    async def _open_session(self, plan: SessionPlan, held: AsyncExitStack) -> AnySession:
        if self._terms.same_session:
            session = await self._lane.take_session(self._requester(), plan)
            held.push_async_callback(self._leave_session)
        else:
            session = await super()._open_session(plan, held)
        if not plan.rules.replay:
            self._pace = SessionPace(self._terms.limits, session.state, self._clock.extend)
            held.enter_context(self._pace.in_force())
        return session

    async def _finish(self, session: AnySession) -> None:
        await session.finish()
        self._session_is_sound = True
        if self._pace:
            self._pace.require_all_served()

    def _script_failure(self, status: int, channel: Channel) -> SkillcellError:
        """An input's line is read apart from stderr, which alone has a cause that arose in the cell."""
        error = super()._script_failure(status, channel)
        said = [line for line in self.outbox.stderr_tail.splitlines() if line[:1].strip()]  # No stack frame.
        if error.reason is not Reason.SCRIPT_FAILED or status < 0 or not said:
            return error
        return SkillcellError(error.reason, f"{error.message}: {said[-1]}", error.hint, error.details)

    async def _leave_session(self) -> None:
        """After a timeout or a refusal, a command or a write may be left half done."""
        if self._session_is_sound and not self._ending:
            await self._lane.keep_session()
        else:
            await self._lane.close_session()
