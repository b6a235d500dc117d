"""A session with a browser. Which guards a command meets follows from its row."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from skillcell_server.browser.commands.call import Call, PageState
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.commands.options import SessionOptions, Step
from skillcell_server.browser.commands.row import (
    Acts,
    Composes,
    Does,
    HandsOff,
    Navigates,
    Row,
    RunsScript,
    Sends,
    Trait,
)
from skillcell_server.browser.commands.steps import Steps
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.page.frames import require_own
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.gate import Cause
from skillcell_server.policy.scopes import Scope
from skillcell_server.profiles.profile_use import ProfileUse
from skillcell_server.session.audit import Audit
from skillcell_server.session.failures import after_failure
from skillcell_server.session.guarding import under_guard, wait_for_held_writes
from skillcell_server.session.handoff import Handoff, require_no_typed_page
from skillcell_server.session.replies import redacted_error
from skillcell_server.session.sending import send_judged
from skillcell_server.session.session import Handle, Session, require_site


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
        self._step: Step | None = None  # Of the command under way, in a browse.

    async def finish(self) -> None:
        await wait_for_held_writes(self.state)
        await super().finish()
        await self._checks.after_last_command(self.state)
        await self.guarded.memory.check()

    async def close(self) -> None:
        if len(self.state.downloads):
            self.state.options.warn("A page started a download that was not kept. `save-download` keeps one")
        await super().close()

    async def _under_guard(self, does: Does, call: Call, position: int, handle: Handle) -> str:
        if isinstance(does, HandsOff):
            return await handle()
        return await under_guard(call, does, position, handle)

    async def _through_gate(self, row: Row, does: Does, call: Call, position: int) -> str:
        state = self.state
        if isinstance(does, HandsOff):
            return await does.handler(call, partial(self._hand_over, call.tab))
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
            if isinstance(does, Acts):
                text = await does.handler(call.behind_gate())
            elif isinstance(does, Sends):
                text = await does.handler(call, partial(send_judged, call))
            else:
                text = await does.handler(call)
            await state.dialogs.answered()
        return text

    async def _redacted_reply(self, row: Row, call: Call, text: str) -> Reply:
        # The entered frame may have moved to another site while it was being read.
        if call.tab.entered and Trait.QUOTES_PAGE in row.traits and Trait.ALL_TABS not in row.traits:
            require_own(call.tab.entered, call.tab.sites)
        self.guarded.memory.require_room()
        reply = await super()._redacted_reply(row, call, text)
        await self.steps.report(self._step, call, reply)
        return reply

    async def _hand_over(self, tab: Tab, message: str) -> None:
        await Handoff(self.state, tab).carry_out(message, self.ask_for_handoff)
        await wait_for_held_writes(self.state)

    async def _perform_within(
        self, outer: Call, position: int, name: str, *args: str, tab: Tab | None = None
    ) -> str:
        """One step of a command that `Composes`, under its audit line. No yes carries over to the next."""
        row = self._row_in_scope(name)
        call = Call(row.name, row.syntax.parse(args), outer.files, tab or outer.tab, self.state)
        self.state.gatekeeper.approved = []
        does = row.does_given(call.args)
        require_site(does, call)
        await self.state.overrides.apply(call.tab)
        handle = partial(self._through_gate, row, does, call, position)
        text = await self._under_guard(does, call, position, handle)
        if refusal := self.guarded.take_refusal():
            raise refusal
        await self._checks.after_inner_command(outer, call)
        return text

    @asynccontextmanager
    async def _minding_page(self, row: Row, does: Does, call: Call) -> AsyncIterator[None]:
        await self.state.overrides.apply(call.tab)
        if isinstance(does, RunsScript):
            await require_no_typed_page(self.state)
        loads = call.tab.loads
        async with self._checks.around(row, does, call):
            yield
        if call.tab.loads > loads and not call.notes.fetched:
            call.notes.status = call.tab.status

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
                    call = Call(row.name, args, files, tab, state)
                    self._step = await self.steps.begin(row, call, command.tab_id)
                    yield call
        except Exception as fault:
            await self.guarded.notice_loss()
            error = redacted_error(row.name, fault, state)
            self._checks.after_failure(error)
            await after_failure(row, tab, error, state)
            raise error from None
