"""A session with no browser, for `browser: false`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import CellFileError
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.commands.http_call import HttpCall, SessionState
from skillcell_server.browser.commands.row import Row
from skillcell_server.browser.guard.request_guard import RunningCommand
from skillcell_server.browser.outcomes.page_view import PageView
from skillcell_server.browser.page.failures import failed
from skillcell_server.session.failures import file_fault
from skillcell_server.session.replies import redacted
from skillcell_server.session.session import Session


class PlainSession(Session[SessionState, HttpCall]):
    _page_url = ""  # Of the last `fetch`. A `download` leaves the page as it is.

    @asynccontextmanager
    async def _prepared(self, row: Row, command: Command, files: Files) -> AsyncIterator[HttpCall]:
        state = self.state
        try:
            if row.without_browser is None:
                raise SkillcellError(
                    Reason.COMMAND_NOT_ALLOWED,
                    f"`{row.name}` needs a browser, and this skill has `browser: false`",
                    "use `fetch`, `download` or the SDK's `over_http`, or remove that line from SKILL.md",
                )
            args = row.syntax.parse(command.args)
            state.gatekeeper.approved = []
            async with state.deadline.running():
                await state.guard.outlet.wait_for_answers()
                yield HttpCall(row.name, args, files, state)
        except Exception as fault:
            raise redacted(_explained(row.name, fault), state) from None

    async def _carry_out(self, row: Row, call: HttpCall, _tab_id: int | None, position: int) -> Reply:
        assert row.without_browser
        state, action = self.state, self.state.action
        if row.name == "fetch":
            action.reply = ""
        with state.guard.during(RunningCommand(row.name, position, False, lambda: state.gatekeeper.approved)):
            try:
                text = await row.without_browser(call)
            except SkillcellError:
                await state.guard.outlet.wait_for_answers()  # It keeps a refusal, for the run's end.
                raise
        if call.notes.fetched:
            state.arrived(call.notes.fetched[1], call.notes.status)
        reply = await self._reply(row, text)
        if row.name == "fetch":
            action.before, self._page_url, action.reply = PageView(self._page_url), state.url, reply.text
        return reply


def _explained(command: str, fault: Exception) -> SkillcellError:
    if isinstance(fault, CellFileError):
        return file_fault(fault)
    if isinstance(fault, TimeoutError):
        return failed(f"Operation timed out: {command}: the site's answer did not end in time", "try again")
    return as_skillcell_error(fault)
