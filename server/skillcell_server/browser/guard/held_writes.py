"""Puts a session's held writes to a person, one at a time."""

import asyncio
from collections.abc import Callable

from skillcell.errors import Reason, SkillcellError
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.browser.guard.questions import ApproveWrite, Picture
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.policy.consent import HeldWrite
from skillcell_server.policy.fates import Fate

_MAX_WAITING = 200
_MAX_WAITING_BYTES = 128 * 2**20


class HeldWrites:
    def __init__(self, approve: ApproveWrite, deadline: Deadline) -> None:
        self.refusal: SkillcellError | None = None
        """Until a command has raised it, all else that is held is refused too."""
        self._approve = approve
        self._deadline = deadline
        self._turn = asyncio.Lock()
        self._waiting: list[int] = []  # Their sizes.

    async def decide(self, size: int, question: Callable[[], HeldWrite], picture: Picture) -> Fate:
        if len(self._waiting) >= _MAX_WAITING or sum(self._waiting) > _MAX_WAITING_BYTES:
            self.refusal = self.refusal or SkillcellError(
                Reason.APPROVAL_NEEDED,
                f"No more writes can be held: {len(self._waiting)} were waiting for a person",
                "declare them in `writes:` in SKILL.md, or send them one after another",
            )
            return Fate.UNANSWERED
        self._waiting.append(size)
        try:
            with self._deadline.paused():
                async with self._turn:
                    if self.refusal:
                        return Fate.UNANSWERED
                    return Fate(await self._approve(await asyncio.to_thread(question), picture))
        except Exception as fault:
            self.refusal = as_skillcell_error(fault)
            return Fate.DENIED if self.refusal.reason is Reason.APPROVAL_DENIED else Fate.UNANSWERED
        finally:
            self._waiting.remove(size)
