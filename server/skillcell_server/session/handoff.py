"""A session's page in a person's hands: what they do is not guarded, and nothing keeps what they type."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.console_pb2 import POINTER_KIND_MOVE, POINTER_KIND_WHEEL, ViewInput
from skillcell_server.browser.commands.call import PageState
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.guard.touched import target_id
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.handoffs import ending_url, script_after_typing
from skillcell_server.profiles.live_view import LiveView
from skillcell_server.profiles.settling import despite_cancelling
from skillcell_server.session.typing_watch import TypingWatch, is_typing

_GLANCE_SECONDS = 0.25
_TIDY_SECONDS = 15

AskForHandoff = Callable[[str, str, LiveView], Awaitable[None]]
"""Takes the message, the page's URL and its view. Returns when the person is done, and raises otherwise."""


async def nobody_takes_over(_message: str, _url: str, _view: LiveView) -> None:
    raise SkillcellError(
        Reason.APPROVAL_NEEDED, "`handoff` needs a person, and nobody can be asked", "run it attended"
    )


async def require_no_typed_page(state: PageState) -> None:
    """Before a script. Emptying the fields would not do: the page's memory and its undo list keep them."""
    for frame in list(state.typed_in):
        if not (frame.is_detached() or frame.page.is_closed()) and await ask(frame, "personTypedHere"):
            raise script_after_typing()
        state.typed_in.remove(frame)


class Handoff(LiveView):
    """It runs within a command, so the session takes no other meanwhile.

    The guard stays on until the person's first click or key. Or a caller could set off a late write, and
    hand off just to let it through. For the same reason it stays on for the tabs that are not shown.
    """

    def __init__(self, state: PageState, tab: Tab) -> None:
        super().__init__(state.guarded.context, state.guarded.keyboard, most_tabs=None)
        self._state, self._tab = state, tab
        self._typing = TypingWatch(tab.sites, state.secrets.add)
        self._input = asyncio.Lock()
        self._has_begun = False
        self._unseen: list[str] = []
        self._until_done = ExitStack()

    async def carry_out(self, message: str, ask_person: AskForHandoff) -> None:
        state, page = self._state, self._tab.page
        self._unseen = [await target_id(tab) for tab in list(state.tabs) if tab.page is not page]
        await state.waiter.begin(self._tab, page.main_frame)
        with state.deadline.paused(), self._unrecorded():
            async with self._shown():
                await ask_person(message, state.redactor.text(page.url), self)
            if self._has_begun and not page.is_closed():
                await state.waiter.settle()

    async def send(self, event: ViewInput) -> None:
        async with self._input:
            if self.is_closed or not (page := self.page):
                return
            if event.pointer.kind in (POINTER_KIND_MOVE, POINTER_KIND_WHEEL):
                await super().send(event)
                return
            self._begin()
            await self._typing.before(page, event)
            if is_typing(event) and (recorder := self._state.guarded.recorder):
                recorder.drop_set_aside()
            await super().send(event)
            await self._typing.after(event)

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = self._state.shows_typing = True
            self._until_done.enter_context(self._state.guard.outlet.lifted(but_for=self._unseen))
            self._until_done.enter_context(self._state.request_log.unwatched())

    @contextmanager
    def _unrecorded(self) -> Iterator[None]:
        recorder, page = self._state.guarded.recorder, self._tab.page
        if recorder is None:
            yield
            return
        ending = ending_url(page.url)
        recorder.set_aside(page)
        try:
            yield
            recorder.keep_last_page(ending)
        finally:
            recorder.end_setting_aside()

    @asynccontextmanager
    async def _shown(self) -> AsyncIterator[None]:
        telling = asyncio.create_task(self._tell_of_refusals())
        try:
            await self.start(self._tab.page)
            yield
        finally:
            telling.cancel()
            self.close()
            self._until_done.close()
            self._state.typed_in += self._typing.frames
            self._typing.hide_all()
            await despite_cancelling(self._tidy())

    async def _tidy(self) -> None:
        state = self._state
        with suppress(PlaywrightError, TimeoutError):
            async with asyncio.timeout(_TIDY_SECONDS), self._input:
                self._typing.hide_all()  # A last key may have been on its way.
                self._tell_of_refusal()
                await self.stop_filming()
                if self._has_begun:
                    state.guarded.keyboard.clipboard.empty()
                    await self._typing.mask_fields()
                    for tab in state.tabs:
                        await tab.page.clear_console_messages()
                        await state.request_log.clear(tab.page)
                    state.shows_typing = False

    async def _tell_of_refusals(self) -> None:
        """In the view, a page that is refused looks like a click that did nothing."""
        while not self.is_closed:
            self._tell_of_refusal()
            await asyncio.sleep(_GLANCE_SECONDS)

    def _tell_of_refusal(self) -> None:
        if refusal := self._state.guarded.take_refusal():
            host = refusal.details.get("host", "a site")  # Its address may hold what was typed.
            self._state.guarded.network.reports.warn(
                f"During the handoff, a page of {host} was not opened ({refusal.reason.name}): {refusal.hint}"
            )
