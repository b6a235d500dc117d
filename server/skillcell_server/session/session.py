"""Runs browser commands in one guarded context. Skills and interactive browsing both come through here."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import CellFileError
from skillcell_server.browser.commands.call import Call, PageState
from skillcell_server.browser.commands.command import Command, Files, Reply, Scope
from skillcell_server.browser.commands.options import HeldAction, SessionOptions, Step
from skillcell_server.browser.commands.steps import Steps
from skillcell_server.browser.commands.table import Row, Trait, look_up
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.page.failures import explain, failed
from skillcell_server.browser.page.frames import require_own

__all__ = ["HeldAction", "Session", "SessionOptions", "Step"]

_FAILURE_SCREENSHOT_MS = 3000
_ERROR_PAGE_SECONDS = 3
_EXPECTED = (SkillcellError, PlaywrightError, TimeoutError, CellFileError, RecursionError, UnicodeError)


class Session:
    def __init__(self, guarded: GuardedContext, options: SessionOptions) -> None:
        self._guarded = guarded
        self._options = options
        self._state = PageState(guarded, options)
        self._steps = Steps(self._state, options.on_step) if options.on_step else None
        self._turn = asyncio.Lock()

    async def execute(self, command: Command, files: Files) -> Reply:
        """One command at a time. Cancelling one that waits for a person leaves the page untouched."""
        try:
            entry = look_up(command.name)
            self._check_scope(entry)
            async with self._turn:
                return await self._run(entry, command, files)
        except SkillcellError as error:
            details = {key: self.redact(value) for key, value in error.details.items()}
            raise SkillcellError(
                error.reason, self.redact(error.message), self.redact(error.hint), details
            ) from None

    def redact(self, text: str) -> str:
        """Takes out the session's secrets, and the passwords that it has typed so far."""
        return self._state.redactor.text(text)

    @property
    def knows_secrets(self) -> bool:
        """Whether `redact` has anything to look for."""
        return bool(self._state.redactor)

    @property
    def url(self) -> str:
        """The active tab's."""
        return tab.page.url if (tab := self._state.tabs.active) else ""

    @property
    def unsaved_downloads(self) -> int:
        return len(self._state.downloads)

    async def failure_screenshot(self) -> bytes | None:
        """A PNG of the active tab, unless it is blank or cannot be drawn."""
        tab = self._state.tabs.active
        with suppress(PlaywrightError):
            if tab and tab.page.url != "about:blank":
                return await tab.page.screenshot(caret="initial", timeout=_FAILURE_SCREENSHOT_MS)
        return None

    def _check_scope(self, entry: Row) -> None:
        if self._options.read_only and entry.scope is not Scope.READ:
            raise SkillcellError(
                Reason.COMMAND_NOT_ALLOWED,
                f'Command "{entry.name}" not allowed: this browse is read-only',
                "open one without --read-only",
            )
        if entry.scope not in self._options.scopes:
            trust = ", and ask your user to run `skillcell trust` on it" if entry.scope is Scope.ADMIN else ""
            raise SkillcellError(
                Reason.COMMAND_NOT_ALLOWED,
                f'Command "{entry.name}" not allowed by your token scope',
                f"it needs {entry.scope}: for a skill, put `access: {entry.scope}` in SKILL.md{trust}",
            )

    async def _run(self, entry: Row, command: Command, files: Files) -> Reply:
        state, args = self._state, entry.syntax.parse(command.args)
        state.gatekeeper.approved = []
        tab = None
        try:
            async with state.deadline.running():
                tab = await state.tabs.get(command.tab_id)
                tab.error_page_shown.clear()
                call = Call(entry.name, args, files, tab, state)
                step = await self._steps.begin(entry, call, command.tab_id) if self._steps else None
                reply = self._reply(entry, await self._handle(entry, call))
                if refusal := self._guarded.take_refusal():
                    raise refusal
                if self._steps and step:
                    await self._steps.report(step, call, reply)
                return reply
        except _EXPECTED as error:
            failure = error if isinstance(error, SkillcellError) else self._explain(entry, error)
        if tab and failure.reason is Reason.SITE_UNREACHABLE and entry.name not in ("download", "newtab"):
            # Chromium's error page follows the failure, and would interrupt the next navigation.
            with suppress(TimeoutError):
                await asyncio.wait_for(tab.error_page_shown.wait(), _ERROR_PAGE_SECONDS)
        raise failure

    async def _handle(self, entry: Row, call: Call) -> str:
        dialogs = self._state.dialogs
        await self._state.overrides.apply(call.tab)
        with dialogs.during_command(acts=entry.scope is not Scope.READ):
            text = await entry.handler(call)
            await dialogs.answered()
        # The entered frame may have moved to another site while it was being read.
        if Trait.QUOTES_PAGE in entry.traits and call.tab.entered and entry.name != "tabs":
            require_own(call.tab.entered, call.tab.sites)
        return text

    def _explain(self, entry: Row, error: Exception) -> SkillcellError:
        if self._guarded.lost.is_set():
            return SkillcellError(
                Reason.BROWSER_UNAVAILABLE, "The browser died", "it is being restarted; run again"
            )
        if refusal := self._guarded.take_refusal():
            return refusal
        if isinstance(error, PlaywrightError):
            return explain(entry.name, error, self.redact(error.message))
        if isinstance(error, RecursionError | UnicodeError):
            return failed(
                f"{entry.name}: the page's data is malformed, or nested too deeply", "read it with `html`"
            )
        if isinstance(error, CellFileError):
            return failed(
                error.message,
                error.hint or "a path is one in the cell: see $SKILLCELL_OUT, $SKILLCELL_IN and /tmp",
            )
        return failed(
            f"Operation timed out: {entry.name}: no answer in {self._options.command_seconds:g} s",
            "the page may be stuck in a script; `closetab` gets rid of it",
        )

    def _reply(self, entry: Row, text: str) -> Reply:
        limit = self._options.max_reply_bytes
        if not text.isascii():
            # A page can hold half of a surrogate pair, which nothing downstream could encode.
            encoded = text.encode(errors="replace")
            text, size = encoded.decode(), len(encoded)
        else:
            size = len(text)
        if size > limit:
            raise failed(
                f"The reply of `{entry.name}` is {size:,} bytes, over the limit of {limit:,}",
                "ask for less with a selector, or save it to a file",
            )
        # Base64 has been redacted as bytes, or is an image.
        is_encoded = entry.name in ("screenshot", "download") and text.startswith("data:")
        return Reply(
            text if is_encoded else self.redact(text),
            untrusted=Trait.ENVELOPE in entry.traits,
            quotes_page=Trait.QUOTES_PAGE in entry.traits,
            content_type="application/json" if Trait.JSON in entry.traits else Reply.content_type,
        )
