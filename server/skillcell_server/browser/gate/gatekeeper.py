"""Puts a held action to a person."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator, Page

from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.policy.gate import Cause, Effect, GateRules, causes_to_hold
from skillcell_server.secrets.redaction import Redactor

_MAX_NAME_LENGTH = 200
_SCREENSHOT_TIMEOUT_MS = 10_000


@dataclass(frozen=True)
class HeldAction:
    """What a person is asked about. `name` and `url` are the page's words, with secrets taken out."""

    action: str
    """The command, or `confirm` for a dialog."""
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
        self._confirm_each = confirm_each
        self._deadline = deadline
        self._redactor = redactor
        self.approved: list[str] = []
        """The causes that the current command got a yes for."""

    def causes(self, effect: Effect | None, *known: Cause) -> tuple[str, ...]:
        """`known` are causes that need no look at the page."""
        return causes_to_hold(self._rules, effect, known, confirm_each=self._confirm_each)

    async def ask(self, action: str, name: str, url: str, causes: tuple[str, ...], screenshot: bytes) -> None:
        """Returns on a yes."""
        name = self._redactor.text(name)
        if len(name) > _MAX_NAME_LENGTH:
            name = name[:_MAX_NAME_LENGTH] + "…"
        with self._deadline.paused():
            await self._approve(HeldAction(action, name, self._redactor.text(url), causes, screenshot))
        self.approved += causes


async def picture(page: Page, marked: Locator | None = None, frame: Frame | None = None) -> bytes:
    """The tab, with a ring around the element of that frame. Empty if the page cannot be drawn."""
    try:
        if marked:
            await ask(marked, "spotlight", None, _SCREENSHOT_TIMEOUT_MS)
        return await page.screenshot(caret="initial", timeout=_SCREENSHOT_TIMEOUT_MS)
    except PlaywrightError:
        return b""
    finally:
        if frame:
            with suppress(PlaywrightError):
                await ask(frame, "unmark", None, _SCREENSHOT_TIMEOUT_MS)
