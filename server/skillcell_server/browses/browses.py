"""The interactive browses that are open on this server, and how a caller finds its own."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.names import is_skill_name
from skillcell.v1.browse_pb2 import BrowseRef, OpenBrowseRequest
from skillcell.v1.common_pb2 import Event
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.auth.revocations import Revocations
from skillcell_server.base.convert import checked_hosts, checked_slot
from skillcell_server.base.cutoff import Cutoff, current_cutoff
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.base.settings import Settings
from skillcell_server.browser.engine import NetworkRules
from skillcell_server.browses.browse import LiveBrowse, closed
from skillcell_server.browses.tips import Tips
from skillcell_server.browses.transcripts import Transcripts
from skillcell_server.library.listing import Listing
from skillcell_server.policy import browse as policy
from skillcell_server.policy.browse_shares import require_room
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.consent import Question
from skillcell_server.policy.requester import Requester
from skillcell_server.session.browser_session import BrowserSession
from skillcell_server.session.opener import Sessions
from skillcell_server.session.plan import SessionPlan
from skillcell_server.store import browses as stored
from skillcell_server.store.browses import BrowseRecord
from skillcell_server.store.database import Database
from skillcell_server.store.schema import storable

_LONGEST_INTENT = 1000
_MOST_KNOWN_SKILLS = 500
_MOST_HOSTS = 100

_log = logging.getLogger(__name__)


@dataclass
class _HeldBrowse:
    """What a browse holds from before it opens until it has closed."""

    opener: Caller
    task: asyncio.Task[Any] | None  # that opens or closes it
    closing: bool = False
    cutoff: Cutoff = field(default_factory=Cutoff)
    unwatch: dict[str, Callable[[], object]] = field(default_factory=dict)  # for each token that has used it


class Browses:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        sessions: Sessions,
        approvals: ApprovalRequests,
        *,
        transcripts: Transcripts,
        revocations: Revocations,
        replica_id: str,
        listing: Listing,
    ) -> None:
        self._settings = settings
        self._database = database
        self._sessions = sessions
        self._approvals = approvals
        self._transcripts = transcripts
        self._replica_id = replica_id
        self._listing = listing
        self._open: dict[str, LiveBrowse] = {}
        self._revocations = revocations
        self._places: dict[str, _HeldBrowse] = {}
        self._draining = False

    def __len__(self) -> int:
        return len(self._open)

    async def open(
        self, caller: Caller, request: OpenBrowseRequest
    ) -> AsyncGenerator[Event | LiveBrowse, None]:
        self._check(request)
        hosts = checked_hosts(request.hosts)
        guard = request.guard or self._settings.guard
        rights = policy.decide(
            caller, hosts, read_only=request.read_only, profile=request.profile, guard=guard
        )
        now = time.time()
        record = BrowseRecord(
            id=secrets.token_hex(6),
            subject=caller.subject,
            slot=checked_slot(request.slot),
            hosts=list(rights.sites.hosts),
            intent=storable(request.intent),
            profile=request.profile,
            exclusive=request.exclusive,
            replica=self._replica_id,
            created_at=now,
            used_at=now,
        )
        known = [skill for skill in request.known_skills if is_skill_name(skill.name)]
        tips = Tips(known, lambda: self._listing.runnable(caller), self._settings.suggest_skillify_after)
        browse = LiveBrowse(
            record,
            caller,
            tips,
            settings=self._settings,
            database=self._database,
            transcripts=self._transcripts,
        )
        async with aclosing(browse.events.during(self._open_in_a_place(browse, request, rights))) as items:
            async for item in items:
                yield item

    async def find(self, caller: Caller, ref: BrowseRef, *, anyones: bool = False) -> BrowseRecord:
        """The open browse that `ref` means. With `anyones`, an operator may name another's."""
        if ref.id:
            record = await self._database.call(lambda db: stored.find(db, ref.id))
            if record is None or not (
                caller.sees(record.subject) if anyones else caller.owns(record.subject)
            ):
                raise SkillcellError(
                    Reason.NOT_FOUND, f"You have no browse {ref.id[:64]!r}", "See `skillcell browse list`"
                )
            if not record.open:
                raise closed(record.id)
            return record
        slot = checked_slot(ref.slot)
        mine = [r for r in await self.listed(caller.subject) if r.slot == slot and not r.exclusive]
        if not mine:
            raise SkillcellError(
                Reason.NOT_FOUND, f"No browse is open in the slot {slot}", "Run `skillcell browse open`"
            )
        if len(mine) > 1:
            raise SkillcellError(
                Reason.BAD_USAGE,
                f"{len(mine)} browses are open in the slot {slot}, so the command must name one",
                "Add --id with the id that `browse open` printed",
            )
        return mine[0]

    def here(self, browse_id: str) -> LiveBrowse:
        if browse_id not in self._open:
            raise closed(browse_id)
        return self._open[browse_id]

    def for_commands(self, caller: Caller, browse_id: str) -> LiveBrowse:
        browse = self.here(browse_id)
        policy.require_same_limits(caller, browse.opener)
        self._watch(browse_id, caller)
        return browse

    async def listed(self, subject: str | None) -> list[BrowseRecord]:
        equal = {"open": True} if subject is None else {"open": True, "subject": subject}
        records = await self._database.call(lambda db: stored.last_used(db, 1000, **equal))
        records = [r for r in records if r.replica != self._replica_id or r.id in self._open]
        return sorted(records, key=lambda record: record.created_at)

    async def close(self, browse_id: str) -> None:
        if closing := self._begin_closing(browse_id):
            await asyncio.shield(closing)

    async def close_idle(self) -> None:
        since = time.time() - self._settings.browse_idle
        await self._close_those(
            lambda b: b.session.guarded.lost.is_set() or (not b.busy and b.record.used_at < since)
        )

    async def drain(self, seconds: float) -> None:
        """Open no more, let commands under way end, and close all, which saves what they did."""
        self._draining, deadline = True, time.monotonic() + seconds
        while self._places and time.monotonic() < deadline:
            await self._close_those(lambda browse: not browse.busy)
            await asyncio.sleep(0.05)
        await self._close_those(lambda _: True)

    async def _close_those(self, chosen: Callable[[LiveBrowse], bool]) -> None:
        for browse in list(self._open.values()):
            if chosen(browse) and (closing := self._begin_closing(browse.record.id)):
                await asyncio.wait([closing])

    def _check(self, request: OpenBrowseRequest) -> None:
        if self._draining:
            raise SkillcellError(Reason.SERVER_UNAVAILABLE, "The server is stopping", "Try again")
        for size, most, what in (
            (len(request.intent), _LONGEST_INTENT, "characters of intent"),
            (len(request.known_skills), _MOST_KNOWN_SKILLS, "known skills"),
            (len(request.hosts), _MOST_HOSTS, "hosts"),
        ):
            if size > most:
                raise SkillcellError(Reason.TOO_LARGE, f"A browse takes at most {most:,} {what}")

    async def _open_in_a_place(
        self, browse: LiveBrowse, request: OpenBrowseRequest, rights: policy.BrowseRights
    ) -> LiveBrowse:
        browse_id, opener = browse.record.id, browse.opener
        require_room(opener, [place.opener for place in self._places.values()], self._settings.max_browses)
        place = self._places[browse_id] = _HeldBrowse(opener, asyncio.current_task())
        current_cutoff.set(place.cutoff)
        try:
            self._watch(browse_id, opener)
            return await self._start(browse, request, rights)
        except BaseException:
            self._leave(browse_id)
            self._revocations.require_in_force(opener.token_id)
            raise

    def _watch(self, browse_id: str, caller: Caller) -> None:
        """A page may act long after a command, so revoking any token that sent one closes the browse."""
        unwatch = self._places[browse_id].unwatch
        if caller.token_id not in unwatch:
            unwatch[caller.token_id] = self._revocations.watch(
                caller.token_id, partial(self._stop, browse_id)
            )

    def _stop(self, browse_id: str) -> asyncio.Task[Any] | None:
        place = self._places[browse_id]
        place.cutoff.cut()
        if not self._begin_closing(browse_id) and not place.closing and place.task:
            place.task.cancel()
        return place.task

    def _begin_closing(self, browse_id: str) -> asyncio.Task[None] | None:
        if (browse := self._open.pop(browse_id, None)) is None:
            return None
        place = self._places[browse_id]
        place.task = closing = asyncio.create_task(browse.close())
        place.closing = True
        closing.add_done_callback(partial(self._closed, browse_id))
        return closing

    def _closed(self, browse_id: str, closing: asyncio.Task[None]) -> None:
        self._leave(browse_id)
        if not closing.cancelled() and (fault := closing.exception()):
            _log.warning("browse not saved", extra={"problem": as_skillcell_error(fault).message})

    def _leave(self, browse_id: str) -> None:
        place = self._places.pop(browse_id)
        place.cutoff.cut()  # Nothing that it began may outlive the watch.
        for unwatch in place.unwatch.values():
            unwatch()

    async def _start(
        self, browse: LiveBrowse, request: OpenBrowseRequest, rights: policy.BrowseRights
    ) -> LiveBrowse:
        record = browse.record
        requester = Requester(
            id=record.id,
            name="browse",
            digest="",
            caller=browse.opener,
            slot=record.slot,
            locale=request.locale,
            unattended=request.unattended,
            emit=browse.events.emit,
            waiting=browse.clock.paused,
            turned_down=lambda _: None,
        )
        for host in record.hosts if request.profile else ():
            browse.clock.allow_waiting(self._settings.approval_wait)
            await self._approvals.ask(
                requester, Question("profile", "browse", record.slot, f"https://{host}")
            )
        plan = SessionPlan(
            rules=NetworkRules(rights.sites, record=True),
            scopes=rights.scopes,
            guard=rights.guard,
            profile=request.profile,
            secrets=None if rights.secrets else (),
            read_only=request.read_only,
            confirm_each=request.confirm_each,
            on_page=browse.tips.arrived,
            on_step=browse.note_step,
        )
        session = await self._sessions.open(requester, plan)
        assert isinstance(session, BrowserSession)
        browse.session = session
        try:
            record.used_at = time.time()
            await self._database.call(lambda db: stored.add(db, record))
            self._revocations.require_in_force(browse.opener.token_id)
        except BaseException:
            await browse.session.close()
            raise
        self._open[record.id] = browse
        return browse
