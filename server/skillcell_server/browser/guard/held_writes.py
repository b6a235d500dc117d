"""Puts a session's held writes to a person, one at a time, and remembers the answers that last."""

import asyncio
from collections.abc import Awaitable, Callable

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.writes import WriteRule, parse_rule
from skillcell_server.browser.guard.questions import HeldWrite
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.policy.fates import Fate, WriteAnswer
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write import Write
from skillcell_server.policy.write_rules import allows, blocks

_MAX_WAITING = 100
_MAX_WAITING_BYTES = 256 * 2**20
_MAX_REMEMBERED = 1000
_NO_HOST = Sites(())  # A remembered rule always names its host.


class HeldWrites:
    def __init__(self, approve: Callable[[HeldWrite], Awaitable[WriteAnswer]], deadline: Deadline) -> None:
        self.refusal: SkillcellError | None = None
        """Until a command has raised it, all else that is held is refused too."""
        self._approve = approve
        self._deadline = deadline
        self._turn = asyncio.Lock()
        self._waiting: list[int] = []  # Their sizes.
        self._remembered: list[WriteRule] = []

    async def decide(self, write: Write, question: Callable[[], Awaitable[HeldWrite]]) -> Fate:
        if fate := self._recall(write):
            return fate
        if len(self._waiting) >= _MAX_WAITING or sum(self._waiting) > _MAX_WAITING_BYTES:
            self.refusal = self.refusal or SkillcellError(
                Reason.APPROVAL_NEEDED,
                f"No more writes can be held: {len(self._waiting)} were waiting for a person",
                "declare them in `writes:` in SKILL.md, or send them one after another",
            )
            return Fate.REFUSED
        self._waiting.append(len(write.data))
        try:
            with self._deadline.paused():
                async with self._turn:
                    if self.refusal:
                        return Fate.REFUSED
                    return self._recall(write) or await self._ask(await question())
        finally:
            self._waiting.remove(len(write.data))

    def _recall(self, write: Write) -> Fate | None:
        if blocks(self._remembered, write, _NO_HOST):
            return Fate.BLOCKED
        return Fate.GRANTED if allows(self._remembered, write, _NO_HOST) else None

    async def _ask(self, held: HeldWrite) -> Fate:
        try:
            answer = await self._approve(held)
        except SkillcellError as refusal:
            self.refusal = refusal
            return Fate.REFUSED
        if answer is WriteAnswer.BLOCK:
            self._remember(held.block_line)
            return Fate.BLOCKED
        if answer is WriteAnswer.UNTIL_CLOSED:  # A grant is looked up each time, since it can be revoked.
            self._remember(*held.lines)
        return Fate.GRANTED if answer is WriteAnswer.GRANTED else Fate.APPROVED

    def _remember(self, *lines: str) -> None:
        if len(self._remembered) < _MAX_REMEMBERED:
            self._remembered += map(parse_rule, filter(None, lines))
