"""Where questions wait for a person. The database holds them, so any replica can take the answer."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.approval_pb2 import WriteDetails
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_ENDED, Event
from skillcell_server.approvals.wording import Wording, requested_event, too_late
from skillcell_server.approvals.writes import WriteAsker
from skillcell_server.auth.cipher import Cipher
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.consent import Decision, Question, grant_id, is_waived
from skillcell_server.policy.decisions import require_offered
from skillcell_server.policy.requester import Requester
from skillcell_server.store import approvals as stored
from skillcell_server.store import browses
from skillcell_server.store.approvals import Grant, Request
from skillcell_server.store.database import Database
from skillcell_server.store.schema import storable

_POLL_SECONDS = 0.25  # for an answer given at another replica
_LONGEST_TEXT = 2000


class ApprovalRequests:
    def __init__(self, database: Database, cipher: Cipher, replica_id: str) -> None:
        self._database = database
        self._cipher = cipher
        self._replica_id = replica_id
        self._answer_events: dict[str, asyncio.Event] = {}

    async def ask(self, requester: Requester, question: Question) -> None:
        """Returns on a yes, a grant or a waiver. A no or silence is raised, and turns the requester down.

        Cancelling withdraws the question. For an action, a write or a handoff that counts as silence: the
        skill stopped waiting. A sign-in is withdrawn when it is seen to have worked.
        """
        if not is_waived(question, requester.caller) and not await self._grant_for(requester, question):
            await self._ask_person(requester, question)

    def about_writes(self, requester: Requester, redact: Callable[[str], str]) -> WriteAsker:
        return WriteAsker(
            requester, redact, partial(self._grant_for, requester), partial(self._ask_person, requester)
        )

    async def note_signed_in(self, requester: Requester) -> None:
        """The server saw a sign-in work, so its question needs no answer and is about to be withdrawn."""
        for request in await self.listed(requester.caller):
            if (request.owner, request.kind) == (requester.id, "sign_in"):
                await self._database.call(partial(stored.settle, request_id=request.id, state="approved"))

    async def listed(self, caller: Caller, *, include_lapsed: bool = False) -> list[Request]:
        states = ["pending", "lapsed"] if include_lapsed else ["pending"]
        subject = caller.only_subject
        return await self._database.call(lambda db: stored.in_states(db, states, subject))

    async def find(self, caller: Caller, request_id: str) -> Request | None:
        request = await self._database.call(lambda db: stored.find(db, request_id))
        return request if request and caller.sees(request.subject) else None

    async def attachments(self, request: Request) -> tuple[bytes, WriteDetails | None]:
        """The screenshot, and for a write what it would send."""
        screenshot, write = await self._database.call(lambda db: stored.attachments_of(db, request.id))
        if not write:
            return screenshot, None
        screenshot, write = (self._cipher.open(part, _label(request)) for part in (screenshot, write))
        return screenshot, WriteDetails.FromString(write)

    async def answer(
        self, operator: Caller, request: Request, decision: Decision
    ) -> tuple[Request, Grant | None]:
        require_offered(request, decision)
        state = {Decision.NO: "denied", Decision.BLOCK: "blocked"}.get(decision, "approved")
        lasts = decision not in (Decision.ONCE, Decision.NO)

        def record(connection: Connection) -> tuple[Request, Grant | None]:
            counted = stored.settle(connection, request.id, state, operator.subject)
            now = stored.find(connection, request.id) or request
            if not counted and not (lasts and now.state in ("lapsed", state)):
                raise too_late(now)
            if not lasts:
                return now, None
            if now.browse and not ((browse := browses.find(connection, now.browse)) and browse.open):
                raise SkillcellError(Reason.NOT_FOUND, f"The browse {now.browse} has closed")
            if decision is Decision.BLOCK:
                return now, stored.grant(connection, as_blocking(now), operator.subject, blocks=True)
            return now, stored.grant(connection, now, operator.subject)

        answered = await self._database.call(record)
        if answered_event := self._answer_events.get(request.id):
            answered_event.set()
        return answered

    async def _grant_for(self, requester: Requester, question: Question) -> Grant | None:
        standing = grant_id(question, requester.digest, requester.id)
        return await self._database.call(lambda db: stored.find_grant(db, standing))

    async def _ask_person(
        self, requester: Requester, question: Question, write: WriteDetails | None = None, advice: str = ""
    ) -> str:
        """Returns "approved" or "blocked". `advice` begins the hint of a refusal."""
        with requester.waiting() as seconds:
            request = self._request(requester, question, seconds)
            wording = Wording(request, requester.locale, advice)
            screenshot, sealed_write = question.screenshot, None
            if write is not None:
                screenshot = self._cipher.seal(screenshot, _label(request))
                sealed_write = self._cipher.seal(write.SerializeToString(), _label(request))
            add = partial(stored.add, request=request, screenshot=screenshot, sealed_write=sealed_write)
            if requester.unattended:
                await self._database.call(add)
                how = "unattended"
            else:
                how = await self._wait(requester, request, add, wording)
        if how not in ("approved", "blocked"):
            refusal = wording.refusal(how)
            requester.turned_down(refusal)
            raise refusal
        return how

    async def _wait(
        self, requester: Requester, request: Request, add: Callable[[Connection], None], wording: Wording
    ) -> str:
        answered_event = self._answer_events[request.id] = asyncio.Event()
        state, polling = "pending", self._database.shared
        try:
            await self._database.call(add)
            requester.emit(requested_event(request, wording))
            while state == "pending" and (left := request.expires_at - time.time()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        answered_event.wait(), min(left, _POLL_SECONDS) if polling else left
                    )
                answered_event.clear()
                polling = True  # The event is set only once, and this read may fail.
                with suppress(SkillcellError):  # The question outlasts a restart of the database.
                    state = await self._database.call(lambda db: _state_of(db, request.id))
        except asyncio.CancelledError:
            if request.kind in ("action", "write", "handoff"):
                requester.turned_down(wording.refusal("lapsed"))
            raise
        finally:
            del self._answer_events[request.id]
            if state == "pending":
                state = await asyncio.shield(self._database.tidy(lambda db: _lapse(db, request.id)))
            details = {"id": request.id, "state": state}
            requester.emit(Event(kind=EVENT_KIND_APPROVAL_ENDED, message=wording.say(state), details=details))
        return state

    def _request(self, requester: Requester, question: Question, seconds: float) -> Request:
        now = time.time()
        return Request(
            id=secrets.token_hex(4),
            kind=question.kind,
            state="lapsed" if requester.unattended else "pending",
            owner=requester.id,
            replica=self._replica_id,
            subject=requester.caller.subject,
            skill=requester.name,
            digest=requester.digest,
            action=storable(question.action)[:_LONGEST_TEXT],
            name=storable(question.name)[:_LONGEST_TEXT],
            url=storable(question.url)[:_LONGEST_TEXT],
            site=storable(question.site),
            causes=list(question.causes),
            grant_id=grant_id(question, requester.digest, requester.id),
            created_at=now,
            expires_at=now + seconds,
            block_rule=question.block_rule,
        )


def _state_of(connection: Connection, request_id: str) -> str:
    request = stored.find(connection, request_id)
    return request.state if request else "lapsed"


def _lapse(connection: Connection, request_id: str) -> str:
    stored.settle(connection, request_id, "lapsed")
    return _state_of(connection, request_id)


def _label(request: Request) -> str:
    return f"held write {request.id}"


def as_blocking(request: Request) -> Request:
    """The request as the grant that blocks its endpoint describes it."""
    question = Question("write", request.action, request.block_rule, request.url)
    return replace(
        request, name=request.block_rule, grant_id=grant_id(question, request.digest, request.owner)
    )
