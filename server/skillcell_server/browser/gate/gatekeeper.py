"""Puts a held action to a person."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.policy.gate import Cause, Effect, GateRules, causes_to_hold
from skillcell_server.secrets.redaction import Redactor

_MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class HeldAction:
    """What a person is asked about. `name` and `url` are the page's words, with secrets taken out."""

    action: str
    """The command, or `confirm` or `prompt` for a dialog."""
    name: str
    url: str
    causes: tuple[str, ...]
    """Trigger words, and values of `policy.gate.Cause`."""
    screenshot: bytes = field(repr=False)
    """A PNG with the element marked. Empty if the page cannot be drawn, as while a dialog is open."""


class Gatekeeper:
    def __init__(
        self,
        rules: GateRules | None,
        approve: Callable[[HeldAction], Awaitable[None]],
        deadline: Deadline,
        redactor: Redactor,
        *,
        confirm_each: bool,
    ) -> None:
        self._rules = rules
        self._approve = approve
        self.confirm_each = confirm_each
        self._deadline = deadline
        self._redactor = redactor
        self.approved: list[str] = []
        """The causes that the current command got a yes for."""

    def causes(self, effect: Effect | None, *known: Cause) -> tuple[str, ...]:
        """`known` are causes that need no look at the page."""
        return causes_to_hold(self._rules, effect, known, confirm_each=self.confirm_each)

    def prompt_causes(self, message: str) -> tuple[str, ...]:
        return tuple(self._rules.setting.in_prompt(message)) if self._rules else ()

    async def ask(self, action: str, name: str, url: str, causes: tuple[str, ...], screenshot: bytes) -> None:
        """Returns on a yes."""
        name = self._redactor.text(name)
        if len(name) > _MAX_NAME_LENGTH:
            name = name[:_MAX_NAME_LENGTH] + "…"
        with self._deadline.paused():
            await self._approve(HeldAction(action, name, self._redactor.text(url), causes, screenshot))
        self.approved += causes
