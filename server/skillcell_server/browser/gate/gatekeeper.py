"""Puts a held action to a person."""

from contextlib import suppress

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator, Page

from skillcell_server.browser.commands.options import HeldAction, SessionOptions
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.policy.gate import Cause, Effect
from skillcell_server.secrets.redaction import Redactor

_MAX_NAME_LENGTH = 200
_SCREENSHOT_TIMEOUT_MS = 10_000


class Gatekeeper:
    def __init__(self, options: SessionOptions, deadline: Deadline, redactor: Redactor) -> None:
        self._options = options
        self._deadline = deadline
        self._redactor = redactor
        self.approved: list[str] = []
        """The causes that the current command got a yes for."""

    def causes(self, effect: Effect | None, *known: Cause) -> tuple[str, ...]:
        """`known` are causes that need no look at the page."""
        rules = self._options.gate
        found = (
            (*(rules.causes(effect) if effect else ()), *(cause.value for cause in known)) if rules else ()
        )
        return (*found, Cause.CONFIRM_EACH.value) if self._options.confirm_each else found

    async def ask(self, action: str, name: str, url: str, causes: tuple[str, ...], screenshot: bytes) -> None:
        """Returns on a yes."""
        name = self._redactor.text(name)
        if len(name) > _MAX_NAME_LENGTH:
            name = name[:_MAX_NAME_LENGTH] + "…"
        with self._deadline.paused():
            await self._options.approve(
                HeldAction(action, name, self._redactor.text(url), causes, screenshot)
            )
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
