"""Runs browser commands in one guarded context."""

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.command import Command, Files, Reply
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.options import SessionOptions

__all__ = ["Session", "SessionOptions"]


class Session:
    def __init__(self, guarded: GuardedContext, options: SessionOptions) -> None:
        self._guarded = guarded

    async def execute(self, command: Command, files: Files) -> Reply:
        page = self._guarded.page
        try:
            if command.name == "html":
                return Reply(await page.content(), untrusted=True)
            if command.name == "goto" and command.args and command.args[0].startswith("http"):
                response = await page.goto(command.args[0], wait_until="domcontentloaded")
                return Reply(f"Navigated to {command.args[0]} ({response.status if response else 'unknown'})")
        except PlaywrightError as error:
            raise self._guarded.take_refusal() or SkillcellError(
                Reason.COMMAND_FAILED, error.message
            ) from None
        raise SkillcellError(Reason.UNKNOWN_COMMAND, f'Unknown command "{command.name}"')

    def redact(self, text: str) -> str:
        return text

    async def failure_screenshot(self) -> bytes | None:
        return await self._guarded.page.screenshot()
