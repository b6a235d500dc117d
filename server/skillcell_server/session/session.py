"""One caller's use of the web. Every command meets its guards in `Session.perform`."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any, Generic, TypeVar

from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.commands.http_call import HttpCall, SessionState
from skillcell_server.browser.commands.row import Does, Navigates, Row, Sends
from skillcell_server.browser.commands.table import look_up
from skillcell_server.policy.scopes import require_scope
from skillcell_server.policy.site_rules import checked_url
from skillcell_server.profiles.profile_use import ProfileUse
from skillcell_server.session.audit import Audit
from skillcell_server.session.handoff import AskForHandoff, nobody_takes_over
from skillcell_server.session.page_checks import PageChecks
from skillcell_server.session.replies import redacted_reply

Handle = Callable[[], Awaitable[str]]
_State = TypeVar("_State", bound=SessionState, covariant=True)
_Call = TypeVar("_Call", bound=HttpCall)


class Session(ABC, Generic[_State, _Call]):
    """A `BrowserSession` or a `PlainSession`."""

    def __init__(self, state: _State, audit: Audit, profile: ProfileUse | None = None) -> None:
        self.guarded = state.guarded
        self.audit = audit
        self.state = state
        self.redact = state.redactor.text
        self.on_close = AsyncExitStack()
        self.ask_for_handoff: AskForHandoff = nobody_takes_over
        self._profile = profile
        self._checks = PageChecks(state, profile)
        self._turn = asyncio.Lock()

    async def perform(self, command: Command, files: Files) -> Reply:
        position = self.audit.commands
        with self.audit.recording(command, self.redact):  # Audit
            row = self._row_in_scope(command.name)  # Scope
            async with self._in_turn(row, command, files) as call:
                does = row.does_given(call.args)
                require_site(does, call)  # Site
                handle = partial(self._through_gate, row, does, call, position)  # Gate, and then the handler
                async with self._minding_page(row, does, call):
                    text = await self._under_guard(does, call, position, handle)  # Request guard
                return await self._redacted_reply(row, call, text)  # Redaction

    async def finish(self) -> None:
        """At a run's end: waits for held writes, and raises a refusal even if the script ignored it."""
        await self.state.guard.outlet.finish()
        self._checks.require_none_ignored()

    async def wait_for_renewals(self) -> None:
        """Leaving a page whose request is still out could drop the token that the site is replacing."""
        if self._profile:
            await self._profile.wait_for_renewals()

    async def recording(self) -> bytes:
        return await self.guarded.recording(self.redact)

    async def close(self) -> None:
        await self.state.guard.outlet.close()
        await self.on_close.aclose()

    def _row_in_scope(self, name: str) -> Row:
        row, options = look_up(name, self.redact), self.state.options
        require_scope(row.name, row.scope, options.scopes, read_only=options.read_only)
        return row

    @asynccontextmanager
    async def _in_turn(self, row: Row, command: Command, files: Files) -> AsyncIterator[_Call]:
        if playback := self.guarded.network.playback:
            playback.note_given(command.args)
        with self._checks.noting_walls(row):
            async with self._turn:
                if isinstance(row.does, Sends):  # If it fails, `expect-reply` must not find an earlier reply.
                    self.state.action.reply = ""
                async with self._prepared(row, command, files) as call:
                    yield call
        self._checks.after_reply(row, call)
        self.audit.note_status(call.notes.status)

    async def _redacted_reply(self, row: Row, _call: _Call, text: str, /) -> Reply:
        reply = await redacted_reply(row, text, self.state)
        if refusal := self.guarded.take_refusal():
            raise refusal
        return reply

    @abstractmethod
    def _prepared(self, row: Row, command: Command, files: Files) -> AbstractAsyncContextManager[_Call]:
        """Runs a command under its deadline, and turns whatever it raises into a redacted error."""

    @abstractmethod
    def _minding_page(self, row: Row, does: Does, call: _Call, /) -> AbstractAsyncContextManager[None]:
        """Notes which page the command led to, and refuses one that cannot be the right one."""

    @abstractmethod
    async def _under_guard(self, does: Does, call: _Call, position: int, handle: Handle, /) -> str: ...

    @abstractmethod
    async def _through_gate(self, row: Row, does: Does, call: _Call, position: int, /) -> str: ...


AnySession = Session[SessionState, Any]


def require_site(does: Does, call: HttpCall) -> None:
    if isinstance(does, Navigates | Sends) and "URL" in call.args:
        url = checked_url(call.args["URL"], call.state.guarded.sites)
        call.notes.opened = url if isinstance(does, Navigates) else None
