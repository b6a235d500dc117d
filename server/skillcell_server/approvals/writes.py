"""Asks about one session's held writes, one at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Literal

from skillcell.v1.approval_pb2 import WriteDetails
from skillcell_server.approvals.wording import blocked_warning, declaring_advice
from skillcell_server.approvals.write_details import shown_url, write_details
from skillcell_server.policy.consent import HeldWrite, Question
from skillcell_server.policy.requester import Requester
from skillcell_server.store.approvals import Grant


class WriteAsker:
    def __init__(
        self,
        requester: Requester,
        redact: Callable[[str], str],
        find_grant: Callable[[Question], Awaitable[Grant | None]],
        ask_person: Callable[[Question, WriteDetails, str], Awaitable[str]],
    ) -> None:
        self._requester = requester
        self._redact = redact
        self._find_grant = find_grant
        self._ask_person = ask_person
        self._turn = asyncio.Lock()
        self._told_of: set[str] = set()

    async def standing(self, write: HeldWrite) -> Literal["granted", "blocked"] | None:
        """What a grant says, if there is one. A yes is narrower than a block, and so comes first."""
        question = self._question(write)
        if await self._find_grant(question):
            return "granted"
        if not (block := await self._find_grant(replace(question, name=question.block_rule))):
            return None
        # Telemetry may share its endpoint with the very write that a command was meant to make.
        if write.command and block.id not in self._told_of:
            self._told_of.add(block.id)
            self._requester.warn(blocked_warning(question, block.id, self._requester))
        return "blocked"

    async def ask(
        self, write: HeldWrite, picture: Callable[[], Awaitable[bytes]]
    ) -> Literal["approved", "granted", "blocked"]:
        """A no or silence is raised, and turns the requester down."""
        async with self._turn:  # The answer to one write may settle those that wait behind it.
            if standing := await self.standing(write):
                return standing
            question = replace(self._question(write), screenshot=await picture())
            details = await asyncio.to_thread(write_details, write, self._redact)
            advice = self._redact(declaring_advice(write, self._requester))
            return (
                "approved" if await self._ask_person(question, details, advice) == "approved" else "blocked"
            )

    def _question(self, write: HeldWrite) -> Question:
        # Two rules that differ only in a secret would share one grant once they were redacted.
        allow, block = (
            rule if self._redact(rule) == rule else "" for rule in ("\n".join(write.rules), write.block_rule)
        )
        return Question(
            "write", self._redact(write.method), allow, shown_url(write.url, self._redact), block_rule=block
        )
