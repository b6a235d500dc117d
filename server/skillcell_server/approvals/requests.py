"""Where questions wait for a person. The database holds them, so any replica can take the answer."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_ENDED, EVENT_KIND_APPROVAL_REQUESTED, Event
from skillcell_server.approvals.wording import Wording
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.consent import Question, grant_id, is_waived
from skillcell_server.policy.requester import Requester
from skillcell_server.store import approvals as stored
from skillcell_server.store.approvals import Grant, Request
from skillcell_server.store.database import Database
from skillcell_server.store.schema import storable

_POLL_SECONDS = 0.25  # for an answer given at another replica
_LONGEST_TEXT = 2000


class ApprovalRequests:
    def __init__(self, database: Database, replica_id: str) -> None:
        self._database = database
        self._replica_id = replica_id
        self._answer_events: dict[str, asyncio.Event] = {}

    async def ask(self, requester: Requester, question: Question) -> None:
        """Returns on a yes, a grant or a waiver. A no or silence is raised, and turns the requester down.

        Cancelling withdraws the question. For an action that counts as silence: the skill
        stopped waiting. A sign-in is withdrawn when it is seen to have worked.
        """
        standing = grant_id(question, requester.digest)
        if is_waived(question, requester.caller):
            return
        granted = await self._database.call(lambda db: stored.is_granted(db, standing))
        if granted:
            return
        with requester.waiting() as seconds:
            request = self._request(requester, question, standing, seconds)
            wording = Wording(request, requester.locale)
            if requester.unattended:
                lapsed = replace(request, state="lapsed")
                await self._database.call(lambda db: stored.add(db, lapsed, question.screenshot))
                how = "unattended"
            else:
                how = await self._wait(requester, request, question.screenshot, wording)
        if how != "approved":
            refusal = wording.refusal(how)
            requester.turned_down(refusal)
            raise refusal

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

    async def screenshot(self, request: Request) -> bytes:
        return await self._database.call(lambda db: stored.screenshot_of(db, request.id))

    async def answer(
        self, operator: Caller, request: Request, *, approve: bool, always: bool
    ) -> tuple[Request, Grant | None]:
        if always and not (approve and request.grant_id):
            raise SkillcellError(
                Reason.BAD_USAGE,
                "Only a yes to a skill's action, or to a browse's use of a profile, can be granted for good",
                "Answer it once, without --always",
            )

        def record(connection: Connection) -> tuple[Request, Grant | None]:
            counted = stored.settle(
                connection, request.id, "approved" if approve else "denied", operator.subject
            )
            now = stored.find(connection, request.id) or request
            if not counted and not (always and now.state != "denied"):
                raise _too_late(now)
            return now, stored.grant(connection, now, operator.subject) if always else None

        answered = await self._database.call(record)
        if answered_event := self._answer_events.get(request.id):
            answered_event.set()
        return answered

    async def _wait(self, requester: Requester, request: Request, screenshot: bytes, wording: Wording) -> str:
        answered_event = self._answer_events[request.id] = asyncio.Event()
        state, polling = "pending", self._database.shared
        try:
            await self._database.call(lambda db: stored.add(db, request, screenshot))
            requester.emit(_requested(request, wording))
            while state == "pending" and (left := request.expires_at - time.time()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        answered_event.wait(), min(left, _POLL_SECONDS) if polling else left
                    )
                answered_event.clear()
                polling = True  # The answered_event rings once, and this read may fail.
                with suppress(SkillcellError):  # The question outlasts a restart of the database.
                    state = await self._database.call(lambda db: _state_of(db, request.id))
        except asyncio.CancelledError:
            if request.kind == "action":
                requester.turned_down(wording.refusal("lapsed"))
            raise
        finally:
            del self._answer_events[request.id]
            if state == "pending":
                state = await asyncio.shield(self._database.tidy(lambda db: _lapse(db, request.id)))
            details = {"id": request.id, "state": state}
            requester.emit(Event(kind=EVENT_KIND_APPROVAL_ENDED, message=wording.say(state), details=details))
        return state

    def _request(self, requester: Requester, question: Question, standing: str, seconds: float) -> Request:
        now = time.time()
        return Request(
            id=secrets.token_hex(4),
            kind=question.kind,
            state="pending",
            owner=requester.id,
            replica=self._replica_id,
            subject=requester.caller.subject,
            skill=requester.name,
            digest=requester.digest,
            action=question.action,
            name=storable(question.name)[:_LONGEST_TEXT],
            url=storable(question.url)[:_LONGEST_TEXT],
            site=storable(question.site),
            causes=list(question.causes),
            grant_id=standing,
            created_at=now,
            expires_at=now + seconds,
        )


def _state_of(connection: Connection, request_id: str) -> str:
    request = stored.find(connection, request_id)
    return request.state if request else "lapsed"


def _lapse(connection: Connection, request_id: str) -> str:
    stored.settle(connection, request_id, "lapsed")
    return _state_of(connection, request_id)


def _requested(request: Request, wording: Wording) -> Event:
    details = {key: getattr(request, key) for key in ("id", "kind", "skill", "action", "name", "url")}
    details |= {
        "causes": ",".join(request.causes),
        "seconds": f"{request.expires_at - request.created_at:.0f}",
    }
    return Event(kind=EVENT_KIND_APPROVAL_REQUESTED, message=wording.question(), details=details)


def _too_late(request: Request) -> SkillcellError:
    if request.state != "lapsed":
        return SkillcellError(Reason.BAD_USAGE, f"Request {request.id} was already {request.state}")
    hint = (
        f"To allow it next time: skillcell approve {request.id} --always"
        if request.grant_id
        else "Try it again"
    )
    return SkillcellError(Reason.BAD_USAGE, f"Request {request.id} has lapsed, and nothing was done", hint)
