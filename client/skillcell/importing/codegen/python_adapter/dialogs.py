"""Handlers of dialogs. The server must know its answer before a dialog opens.

So the answer is read from the handler's code. The handler runs afterwards, and must then give that answer.
"""

import dis
import re
from collections.abc import Callable
from typing import Any, NoReturn

_ENTRY = re.compile(
    r'^\[[\dT:.Z-]+\] \[(\w+)\] "(.*?)" → (accepted|dismissed)(?: "(.*?)")?(?=\n\[\d{4}-|\Z)',
    re.DOTALL | re.MULTILINE,
)
_DISMISS = ("dialog-dismiss",)


class AnsweredDialog:
    kind = "Dialog"

    def __init__(self, type: str, message: str, answer: tuple[bool, str], give_up: Callable[[str], NoReturn]):
        self.type, self.message = type, message
        self._answer, self._give_up = answer, give_up

    def accept(self, prompt_text: str | None = None) -> None:
        self._require(True, (prompt_text or "") if self.type == "prompt" else "")

    def dismiss(self) -> None:
        self._require(False, "")

    def _require(self, accepted: bool, text: str) -> None:
        if (accepted, text) != self._answer:
            self._give_up("A dialog got another answer than its handler's, which must always be the same")


def _planned_answer(handler: Callable[..., object]) -> tuple[str, ...]:
    code = getattr(handler, "__code__", None)
    if not code or "accept" not in code.co_names or "dismiss" in code.co_names:
        return _DISMISS
    steps = list(dis.get_instructions(code))
    after = steps[max(at for at, step in enumerate(steps) if step.argval == "accept") + 1]
    has_text = after.opname == "LOAD_CONST" and isinstance(after.argval, str)
    return ("dialog-accept", after.argval) if has_text else ("dialog-accept",)


class DialogHandlers:
    def __init__(self, send: Callable[..., str], give_up: Callable[[str], NoReturn]) -> None:
        self._send, self._give_up = send, give_up
        self._handlers: list[tuple[int, Callable[[Any], object], bool]] = []
        self._answer: tuple[str, ...] = ()
        self.call: Callable[[Callable[[Any], object], AnsweredDialog], object] = lambda one, it: one(it)

    def add(self, tab: int, handler: Callable[[Any], object], once: bool) -> None:
        self._send("dialog", "--clear")
        self._handlers.append((tab, handler, once))

    def prepare(self, tab: int) -> None:
        """With no handler, Playwright dismisses."""
        answer = next((_planned_answer(one) for at, one, _ in self._handlers if at == tab), _DISMISS)
        if answer != self._answer:
            self._send(*answer)
            self._answer = answer

    def deliver(self, tab: int) -> None:
        if not self._handlers or not (entries := _ENTRY.findall(self._send("dialog"))):
            return
        self._send("dialog", "--clear")
        for kind, message, outcome, text in entries:
            handlers = [one for at, one, _ in self._handlers if at == tab]
            self._handlers = [entry for entry in self._handlers if entry[0] != tab or not entry[2]]
            if kind == "beforeunload" and not handlers:
                continue
            dialog = AnsweredDialog(kind, message, (outcome == "accepted", text), self._give_up)
            for handler in handlers or [lambda unheard: unheard.dismiss()]:
                self.call(handler, dialog)
