"""One caller's use of the web. Every command meets its guards in `Session.perform`."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any, Generic, TypeVar

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import Call, PageState
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.commands.http_call import HttpCall, SessionState
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.browser.commands.row import (
    Acts,
    Composes,
    Does,
    HandsOff,
    Navigates,
    Row,
    RunsScript,
    Trait,
)
from skillcell_server.browser.commands.steps import Steps
from skillcell_server.browser.commands.table import look_up
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.page.frames import require_own
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.gate import Cause
from skillcell_server.policy.scopes import Scope, require_scope
from skillcell_server.policy.site_rules import checked_url
from skillcell_server.profiles.profile_use import ProfileUse
from skillcell_server.session.audit import Audit
from skillcell_server.session.failures import after_failure, require_no_lost_write
from skillcell_server.session.guarding import under_guard, wait_for_held_writes
from skillcell_server.session.handoff import AskForHandoff, Handoff, nobody_takes_over, require_no_typed_page
from skillcell_server.session.replies import redacted, redacted_error, redacted_reply
from skillcell_server.session.walls import minding_walls, require_no_wall, uses_page, wall_in_tab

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
        self._turn = asyncio.Lock()
        self._wall: SkillcellError | None = None  # The latest, unless something has been read since.

    async def perform(self, command: Command, files: Files) -> Reply:
        """Scope, site, request guard, gate, handler and redaction, all under the audit."""
        state, options, position = self.state, self.state.options, self.audit.commands
        with self.audit.recording(command, self.redact):
            row = look_up(command.name, self.redact)
            require_scope(row.name, row.scope, options.scopes, read_only=options.read_only)
            if playback := self.guarded.network.playback:
                playback.note_given(command.args)
            try:
                async with self._turn, self._prepared(row, command, files) as call:
                    reply = await self._carry_out(row, call, command.tab_id, position)
            except SkillcellError as error:
                self._wall = error if error.reason is Reason.BOT_WALL else self._wall
                raise
            if uses_page(row) or row.without_browser or isinstance(row.does, HandsOff):
                self._wall = None
            if self._profile:
                url, read = call.notes.fetched or (call.notes.opened, state.url)
                self._profile.check_page(
                    read, asked_for=url, is_read=reply.untrusted or bool(call.notes.fetched)
                )
            self.audit.note_status(call.notes.status)
            return reply

    async def finish(self) -> None:
        """At a run's end: waits for held writes, and raises a refusal even if the script ignored it."""
        await self.state.guard.outlet.finish()
        wall, self._wall = self._wall, None
        if wall:
            raise wall

    async def wait_for_renewals(self) -> None:
        """Leaving a page whose request is still out could drop the token that the site is replacing."""
        if self._profile:
            await self._profile.wait_for_renewals()

    async def recording(self) -> bytes:
        return await self.guarded.recording(self.redact)

    async def close(self) -> None:
        await self.state.guard.outlet.close()
        await self.on_close.aclose()

    @abstractmethod
    def _prepared(self, row: Row, command: Command, files: Files) -> AbstractAsyncContextManager[_Call]:
        """Runs a command under its deadline, and turns whatever it raises into a redacted error."""

    @abstractmethod
    async def _carry_out(self, row: Row, call: _Call, tab_id: int | None, position: int, /) -> Reply: ...

    async def _reply(self, row: Row, text: str) -> Reply:
        reply = await redacted_reply(row, text, self.state)
        if refusal := self.guarded.take_refusal():
            raise refusal
        return reply


AnySession = Session[SessionState, Any]


class BrowserSession(Session[PageState, Call]):
    guarded: GuardedContext

    def __init__(
        self,
        guarded: GuardedContext,
        options: SessionOptions,
        audit: Audit,
        profile: ProfileUse | None = None,
    ) -> None:
        super().__init__(PageState(guarded, options), audit, profile)
        self.steps = Steps(self.state, options.on_step)

    async def finish(self) -> None:
        await wait_for_held_writes(self.state)
        await super().finish()
        if (tab := self.state.tabs.active) and (wall := await wall_in_tab(self.state, tab, quick=True)):
            raise redacted(wall, self.state)
        await self._after_round_trips()
        await self.guarded.memory.check()

    async def close(self) -> None:
        if len(self.state.downloads):
            self.state.options.warn("A page started a download that was not kept. `save-download` keeps one")
        await super().close()

    async def _carry_out(self, row: Row, call: Call, tab_id: int | None, position: int) -> Reply:
        does = row.does_given(call.args)
        step = await self.steps.begin(row, call, tab_id)
        call.notes.opened = _require_site(does, call)
        await self.state.overrides.apply(call.tab)
        loads = call.tab.loads
        text = await self._under_guards(row, does, call, position)
        if call.tab.loads > loads and not call.notes.fetched:
            call.notes.status = call.tab.status
        # The entered frame may have moved to another site while it was being read.
        if call.tab.entered and Trait.QUOTES_PAGE in row.traits and Trait.ALL_TABS not in row.traits:
            require_own(call.tab.entered, call.tab.sites)
        self.guarded.memory.require_room()
        reply = await self._reply(row, text)
        await self.steps.report(step, call, reply)
        return reply

    async def _under_guards(self, row: Row, does: Does, call: Call, position: int) -> str:
        if isinstance(does, HandsOff):
            return await does.handler(call, partial(self._hand_over, call.tab))
        if isinstance(does, RunsScript):
            await require_no_typed_page(self.state)
        await self._after_round_trips()
        async with minding_walls(row, does, call):
            text = await under_guard(
                call, does, position, partial(self._through_gate, row, does, call, position)
            )
        if await self._after_round_trips(call.notes.opened) and isinstance(does, Acts):
            require_no_lost_write(self.state)
        return text

    async def _hand_over(self, tab: Tab, message: str) -> None:
        await Handoff(self.state, tab).carry_out(message, self.ask_for_handoff)
        await wait_for_held_writes(self.state)

    async def _after_round_trips(self, asked_for: str | None = None) -> bool:
        """True if a tab has been to its sign-in and back."""
        if not self._profile:
            return False
        return await self._profile.round_trips(asked_for, self.state.deadline)

    async def _through_gate(self, row: Row, does: Does, call: Call, position: int) -> str:
        state = self.state
        assert not isinstance(does, HandsOff)
        if isinstance(does, Composes):
            return await does.handler(call, partial(self._perform_within, call, position))
        if isinstance(does, Acts) and await state.secrets.unselect(call.tab.page):
            call.warn("The selected text held a secret, so it was unselected and cannot be copied")
        with state.dialogs.during_command(acts=row.scope is not Scope.READ):
            if (
                isinstance(does, Navigates)
                and does.resends_form
                and await state.waiter.came_by_post(call.tab)
            ):
                await state.actor(row.name, call.tab).on_page(await call.tab.page.title(), Cause.RESUBMIT)
            text = await (does.handler(call.behind_gate()) if isinstance(does, Acts) else does.handler(call))
            await state.dialogs.answered()
        return text

    async def _perform_within(
        self, outer: Call, position: int, name: str, *args: str, tab: Tab | None = None
    ) -> str:
        """A command that another is made of. No yes carries over from the one before it."""
        row, options = look_up(name), self.state.options
        require_scope(row.name, row.scope, options.scopes, read_only=options.read_only)
        call = Call(row.name, row.syntax.parse(args), outer.files, tab or outer.tab, self.state)
        self.state.gatekeeper.approved = []
        does = row.does_given(call.args)
        _require_site(does, call)
        await self.state.overrides.apply(call.tab)
        text = await under_guard(call, does, position, partial(self._through_gate, row, does, call, position))
        if refusal := self.guarded.take_refusal():
            raise refusal
        await self._after_round_trips(call.args.get("URL"))
        if "--any-status" not in outer.args:
            await require_no_wall(self.state, call.tab)
        if self._profile:
            self._profile.check_page(call.tab.page.url, asked_for=call.args.get("URL"), is_read=True)
        return text

    @asynccontextmanager
    async def _prepared(self, row: Row, command: Command, files: Files) -> AsyncIterator[Call]:
        state, tab = self.state, None
        try:
            args = row.syntax.parse(command.args)
            state.gatekeeper.approved = []
            async with state.deadline.running():
                await wait_for_held_writes(state)
                self.guarded.memory.require_room()
                tab = await state.tabs.get(command.tab_id)
                tab.error_page_shown.clear()
                typed = args.positions_of(row.typed)
                with tab.in_frame_of(word for at, word in enumerate(args.given) if at not in typed):
                    yield Call(row.name, args, files, tab, state)
        except Exception as fault:
            await self.guarded.notice_loss()
            error = redacted_error(row.name, fault, state)
            if self._profile and error.reason is Reason.COMMAND_FAILED:  # It may be on a sign-in page.
                self._profile.check_page(state.url, asked_for=None, is_read=True)
            await after_failure(row, tab, error, state)
            raise error from None


def _require_site(does: Does, call: Call) -> str | None:
    """The URL that a navigating command names, once it is known to be on the session's sites."""
    if isinstance(does, Navigates) and "URL" in call.args:
        return checked_url(call.args["URL"], call.tab.sites)
    return None
