"""Whom a session works for. That changes only when a batch's inputs share one session."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Literal

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import Event
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.approvals.write_log import WriteLog
from skillcell_server.browser.guard.questions import Picture
from skillcell_server.browser.network.journal import JournalEntry
from skillcell_server.policy.consent import HeldWrite
from skillcell_server.policy.requester import Requester
from skillcell_server.session.audit import Audit
from skillcell_server.session.session import AnySession
from skillcell_server.store.history import History


class SessionOwner:
    session: AnySession  # Set once it is open.

    def __init__(
        self,
        requester: Requester,
        approvals: ApprovalRequests,
        history: History,
        on_refusal: Callable[[Reason], None],
    ) -> None:
        self._approvals, self._history, self._on_refusal = approvals, history, on_refusal
        self._open_records(requester.id)
        self._become(requester)
        # For the parts that keep their requester. It reaches whoever is the owner by then.
        self.relay = replace(requester, emit=self._emit, waiting=self._waiting, turned_down=self._turned_down)

    def hand_over(self, requester: Requester) -> None:
        """Its commands, writes and questions are this requester's from now on."""
        if requester.id != self.requester.id:
            self._open_records(requester.id)
            self.session.audit = self.audit
        self._become(requester)

    def redact(self, text: str) -> str:
        """The session's own, which learns of the passwords that are typed."""
        return self.session.redact(text)

    async def approve_write(
        self, write: HeldWrite, picture: Picture
    ) -> Literal["approved", "granted", "blocked"]:
        return await self._asker.ask(write, picture)

    def note_write(self, entry: JournalEntry) -> None:
        self._log.note(
            entry.method,
            entry.shown_url,
            entry.fate,
            sent=entry.fate.goes,
            command=entry.command,
            at=entry.at,
        )

    def _emit(self, event: Event) -> None:
        self.requester.emit(event)

    def _waiting(self) -> AbstractContextManager[float]:
        return self.requester.waiting()

    def _turned_down(self, refusal: SkillcellError) -> None:
        self.requester.turned_down(refusal)

    def _open_records(self, owner_id: str) -> None:
        self.audit = Audit(owner_id, self._history, self._on_refusal)
        self._log = WriteLog(owner_id, self._history, self.redact)

    def _become(self, requester: Requester) -> None:
        self.requester = requester
        self._asker = self._approvals.about_writes(requester, self.redact)
