"""One of a batch's jobs: what lasts from one input's run to the next."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

from skillcell.errors import SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_WARNING, Event
from skillcell_runner.backend import Cell
from skillcell_server.base.cutoff import Cutoff, current_cutoff
from skillcell_server.policy.requester import Requester
from skillcell_server.runs.sandbox import CellSupply
from skillcell_server.session.opener import Sessions
from skillcell_server.session.owner import SessionOwner
from skillcell_server.session.plan import SessionPlan
from skillcell_server.session.session import AnySession

_log = logging.getLogger(__name__)


class Lane:
    def __init__(self, cells: CellSupply, sessions: Sessions, warn: Callable[[str], None]) -> None:
        self._cells, self._sessions, self._warn = cells, sessions, warn
        self._cell: Cell | None = None  # Between runs only.
        self._owner: SessionOwner | None = None  # With `same_session` only.
        self._rights: object = None
        self._cutoff = Cutoff()
        self._spoiled = False

    async def take_cell(self, language: str) -> Cell:
        if self._cell:
            if not (why := await self._cell.why_not_reusable()):
                cell, self._cell = self._cell, None
                return cell
            _log.info("a batch's cell is replaced", extra={"why": why})
            self._drop_cell()
        cell = await self._cells.take(language)
        cell.serves_batch = True
        return cell

    def return_cell(self, cell: Cell) -> None:
        self._cell = cell
        if not cell.job_has_exited:  # Its script may still be running.
            self._drop_cell()

    async def take_session(self, requester: Requester, plan: SessionPlan) -> AnySession:
        """The last input's, if it is sound and has the very rights that this input was granted."""
        rights = _rights_of(plan)
        if self._owner and (self._spoiled or self._owner.session.guarded.lost.is_set()):
            await self.close_session()
        if self._owner and rights == self._rights:
            self._owner.hand_over(requester)
            return self._owner.session
        await self.close_session()
        if self._rights is not None:
            requester.warn("This input starts a new session, since the last one could not be kept for it")
        self._rights, self._spoiled, self._cutoff = rights, False, Cutoff()
        owner = self._sessions.owner(requester)
        restore = current_cutoff.set(self._cutoff)  # The run's own is cut when the run ends.
        try:
            session = await self._sessions.open_for(owner, plan)
        except BaseException:
            self.cut_network()
            raise
        finally:
            current_cutoff.reset(restore)
        self._owner = owner
        return session

    async def keep_session(self) -> None:
        """Until the next input nobody can be asked, so what its pages would need a yes for is refused."""
        assert self._owner
        self._owner.hand_over(
            replace(
                self._owner.requester,
                unattended=True,
                emit=self._pass_on,
                waiting=lambda: nullcontext(0.0),
                turned_down=self._spoil,
            )
        )
        await self._owner.session.wait_for_renewals()

    async def close_session(self) -> None:
        owner, self._owner, cutoff = self._owner, None, self._cutoff
        try:
            if owner:
                await owner.session.close()
        finally:
            cutoff.cut()

    def cut_network(self) -> None:
        self._cutoff.cut()

    async def release(self) -> None:
        """It can be used again afterwards."""
        self._drop_cell()
        await self.close_session()

    def _drop_cell(self) -> None:
        if self._cell:
            self._cells.discard(self._cell)
            self._cell = None

    def _pass_on(self, event: Event) -> None:
        if event.kind == EVENT_KIND_WARNING:
            self._warn(event.message)

    def _spoil(self, refusal: SkillcellError) -> None:
        self._spoiled = True
        self._warn(f"Between two inputs: {refusal.message}")


def _rights_of(plan: SessionPlan) -> object:
    """What can differ between a batch's inputs: the sites in their arguments, and an operator's trust."""
    guard = plan.guard
    return plan.rules.sites.hosts, plan.scopes, guard.guarded, guard.declared, guard.websockets
