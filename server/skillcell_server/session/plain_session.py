"""A session with no browser, for `browser: false`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import CellFileError
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.commands.http_call import HttpCall, SessionState
from skillcell_server.browser.commands.row import Does, Row, Sends
from skillcell_server.browser.guard.request_guard import RunningCommand
from skillcell_server.browser.outcomes.page_view import PageView
from skillcell_server.browser.page.failures import failed
from skillcell_server.session.failures import file_fault
from skillcell_server.session.replies import redacted
from skillcell_server.session.sending import send_judged
from skillcell_server.session.session import Handle, Session


class PlainSession(Session[SessionState, HttpCall]):
    _page_url = ""  # Of the last `fetch`. A `download` leaves the page as it is.

    @asynccontextmanager
    async def _prepared(self, row: Row, command: Command, files: Files) -> AsyncIterator[HttpCall]:
        state = self.state
        try:
            if row.needs_browser:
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

    @asynccontextmanager
    async def _minding_page(self, _row: Row, _does: Does, call: HttpCall) -> AsyncIterator[None]:
        yield
        if call.notes.fetched:
            self.state.arrived(call.notes.fetched[1], call.notes.status)

    async def _under_guard(self, _does: Does, call: HttpCall, position: int, handle: Handle) -> str:
        state = self.state
        with state.guard.during(
            RunningCommand(call.name, position, False, lambda: state.gatekeeper.approved)
        ):
            try:
                return await handle()
            except SkillcellError:
                await state.guard.outlet.wait_for_answers()  # It keeps a refusal, for the run's end.
                raise

    async def _through_gate(self, row: Row, does: Does, call: HttpCall, _position: int) -> str:
        if isinstance(does, Sends):
            return await does.handler(call, partial(send_judged, call))
        assert row.without_browser
        return await row.without_browser(call)

    async def _redacted_reply(self, row: Row, call: HttpCall, text: str) -> Reply:
        reply, action = await super()._redacted_reply(row, call, text), self.state.action
        if row.name == "fetch":
            action.before, self._page_url, action.reply = PageView(self._page_url), self.state.url, reply.text
        return reply


def _explained(command: str, fault: Exception) -> SkillcellError:
    if isinstance(fault, CellFileError):
        return file_fault(fault)
    if isinstance(fault, TimeoutError):
        return failed(f"Operation timed out: {command}: the site's answer did not end in time", "try again")
    return as_skillcell_error(fault)
