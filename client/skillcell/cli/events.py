"""Shows what happens during a run or a browse."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from skillcell.cli.context import Context
from skillcell.v1 import common_pb2

if TYPE_CHECKING:
    from skillcell.cli.questions import ApprovalPrompt


_LAST_WORDS_BYTES = 2000


class Reporter:
    def __init__(self, context: Context, *, quiet: bool = False) -> None:
        self._context = context
        self._quiet = quiet
        self._question: ApprovalPrompt | None = None
        self._waiting: list[str] = []  # A write can be held while a handoff waits.
        self._held_log = bytearray()
        self._last_words = b""

    def event(self, event: common_pb2.Event) -> None:
        console = self._context.console
        match event.kind:
            case common_pb2.EVENT_KIND_WARNING:
                console.warn(event.message)
            case common_pb2.EVENT_KIND_APPROVAL_REQUESTED:
                self._withdraw_question()
                self._waiting.append(event.details["id"])
                self._ask(event.message)
            case common_pb2.EVENT_KIND_APPROVAL_ENDED:
                self._withdraw_question()
                console.note(event.message)
                self._waiting = [other for other in self._waiting if other != event.details["id"]]
                if self._waiting:
                    self._ask(f"Request {self._waiting[-1]} still waits")
            case _ if not self._quiet:
                console.note(event.message)

    def stderr(self, data: bytes) -> None:
        if self._quiet:
            self._last_words = (self._last_words + data)[-_LAST_WORDS_BYTES:]
        elif self._question:  # a script must not scroll away what a person is deciding on
            self._held_log += data
        else:
            self._context.console.skill_log(data)

    def show_hidden_log(self) -> None:
        """What `quiet` hid may be the only account of a failure."""
        self._context.console.skill_log(self._last_words)

    def _ask(self, message: str) -> None:
        asking = self._context.person.can_be_interrupted
        if asking:
            self._context.person.forget_typed()
        self._context.console.note(message, strong=True)
        if asking:
            from skillcell.cli.questions import ApprovalPrompt

            self._question = ApprovalPrompt(self._context, self._waiting[-1])

    def _withdraw_question(self) -> None:
        if self._question:
            self._question.withdraw()
            self._question = None
            self._context.console.skill_log(bytes(self._held_log))
            self._held_log.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._withdraw_question()
        self._context.console.end_skill_log()
