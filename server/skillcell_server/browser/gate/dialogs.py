"""Answers `alert`, `prompt` and `confirm`. A `confirm`, and a `prompt` with a trigger, need a person."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.async_api import BrowserContext, Dialog, Page

from skillcell_server.browser.gate.gatekeeper import Gatekeeper
from skillcell_server.browser.page.dialog_log import DialogLog
from skillcell_server.policy.gate import Cause

_MAX_QUESTIONS_PER_COMMAND = 3
_COVER_SECONDS = 1
"""A page may raise its `confirm()` from a timer, just after the click has returned."""


class Dialogs:
    def __init__(self, context: BrowserContext, gatekeeper: Gatekeeper, may_write: bool) -> None:
        self.log = DialogLog()
        self.raised = False
        """Whether a dialog opened during the current command."""
        self._gatekeeper = gatekeeper
        self._accepting: bool | None = None if may_write else False
        self._prompt_text: str | None = None
        self._covered_page: Page | None = None
        self._covered_kinds: set[str] = set()
        self._covered_until = 0.0
        self._may_ask = False
        self._questions: list[asyncio.Task[None]] = []
        context.on("dialog", self._opened)

    def accept(self, prompt_text: str | None) -> None:
        self._accepting, self._prompt_text = True, prompt_text

    def dismiss(self) -> None:
        self._accepting, self._prompt_text = False, None

    @contextmanager
    def during_command(self, acts: bool) -> Iterator[None]:
        """A person is asked only on behalf of a command that is still waiting for the answer."""
        self.raised, self._may_ask = False, acts or bool(self._accepting)
        try:
            yield
        finally:
            self._may_ask = False
            for question in self._questions:
                if not question.cancel() and not question.cancelled():
                    question.exception()
            self._questions = []

    @contextmanager
    def during_action(self, page: Page, approved: bool) -> Iterator[None]:
        """A yes to an action covers one `confirm()` and one `prompt()` that it raises."""
        self._covered_kinds = {"confirm", "prompt"}
        self._covered_page, self._covered_until = page if approved else None, math.inf
        try:
            yield
        finally:
            self._covered_until = time.monotonic() + _COVER_SECONDS

    async def answered(self) -> None:
        """Waits for the person, and raises their refusal."""
        for question in self._questions:
            await question

    def _opened(self, dialog: Dialog) -> None:
        self.raised = True
        causes = self._gatekeeper.prompt_causes(dialog.message) if dialog.type == "prompt" else ()
        covered = dialog.page and dialog.page is self._covered_page and time.monotonic() < self._covered_until
        if not (dialog.type == "confirm" or causes) or self._accepting is False:
            self._reply(dialog, dialog.type == "beforeunload" or self._accepting is not False)
        elif covered and dialog.type in self._covered_kinds:
            self._covered_kinds.remove(dialog.type)
            self._reply(dialog, True)
        elif self._can_ask():
            question = asyncio.create_task(self._ask(dialog, causes))
            question.add_done_callback(lambda done: self._reply(dialog, _was_yes(done)))
            self._questions.append(question)
        else:
            self._reply(dialog, False)

    def _can_ask(self) -> bool:
        asked = self._questions
        return self._may_ask and len(asked) < _MAX_QUESTIONS_PER_COMMAND and all(map(_was_yes, asked))

    async def _ask(self, dialog: Dialog, triggers: tuple[str, ...]) -> None:
        if causes := triggers or self._gatekeeper.causes(None, Cause.CONFIRM):
            url = dialog.page.url if dialog.page else ""
            await self._gatekeeper.ask(dialog.type, dialog.message, url, causes, b"")

    def _reply(self, dialog: Dialog, accept: bool) -> None:
        self.log.reply(dialog, accept, self._prompt_text)


def _was_yes(question: asyncio.Task[None]) -> bool:
    return question.done() and not question.cancelled() and question.exception() is None
