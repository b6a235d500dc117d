"""Answers `alert`, `prompt` and `confirm`. Only `confirm` needs a person."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from playwright.async_api import BrowserContext, Dialog, Page

from skillcell_server.browser.gate.gatekeeper import Gatekeeper
from skillcell_server.browser.page.tabs import Background
from skillcell_server.policy.gate import Cause

_LOG_LENGTH = 200
_MAX_QUESTIONS_PER_COMMAND = 3
_COVER_SECONDS = 1
"""A page may raise its `confirm()` from a timer, just after the click has returned."""


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Dialogs:
    def __init__(self, context: BrowserContext, gatekeeper: Gatekeeper, may_write: bool) -> None:
        self.log: deque[str] = deque(maxlen=_LOG_LENGTH)
        self.raised = False
        """Whether a dialog opened during the current command."""
        self._gatekeeper = gatekeeper
        self._accepting: bool | None = None if may_write else False
        self._prompt_text: str | None = None
        self._covered_page: Page | None = None
        self._covered_until = 0.0
        self._may_ask = False
        self._questions: list[asyncio.Task[None]] = []
        self._background = Background()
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
        """A yes to an action covers the one `confirm()` that it raises."""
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
        if dialog.type != "confirm" or self._accepting is False:
            self._reply(dialog, dialog.type == "beforeunload" or self._accepting is not False)
        elif dialog.page and dialog.page is self._covered_page and time.monotonic() < self._covered_until:
            self._covered_page = None
            self._reply(dialog, True)
        elif self._can_ask():
            question = asyncio.create_task(self._ask(dialog))
            question.add_done_callback(lambda done: self._reply(dialog, _was_yes(done)))
            self._questions.append(question)
        else:
            self._reply(dialog, False)

    def _can_ask(self) -> bool:
        asked = self._questions
        return self._may_ask and len(asked) < _MAX_QUESTIONS_PER_COMMAND and all(map(_was_yes, asked))

    async def _ask(self, dialog: Dialog) -> None:
        if causes := self._gatekeeper.causes(None, Cause.CONFIRM):
            await self._gatekeeper.ask(
                "confirm", dialog.message, dialog.page.url if dialog.page else "", causes, b""
            )

    def _reply(self, dialog: Dialog, accept: bool) -> None:
        text = self._prompt_text if accept and dialog.type == "prompt" else None
        outcome = ("accepted" if accept else "dismissed") + (f' "{text}"' if text else "")
        self.log.append(f'[{timestamp(time.time())}] [{dialog.type}] "{dialog.message}" → {outcome}')
        self._background.start(dialog.accept(text or dialog.default_value) if accept else dialog.dismiss())


def _was_yes(question: asyncio.Task[None]) -> bool:
    return question.done() and not question.cancelled() and question.exception() is None
