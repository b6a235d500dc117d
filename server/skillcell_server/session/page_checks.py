"""Keeps a bot wall or a sign-in page from passing for the page that a command was meant for."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import Call, PageState
from skillcell_server.browser.commands.http_call import HttpCall, SessionState
from skillcell_server.browser.commands.row import Acts, Does, HandsOff, Row, Trait
from skillcell_server.profiles.profile_use import ProfileUse
from skillcell_server.session.failures import require_no_lost_write
from skillcell_server.session.replies import redacted
from skillcell_server.session.walls import minding_walls, require_no_wall, uses_page, wall_in_tab


class PageChecks:
    def __init__(self, state: SessionState, profile: ProfileUse | None) -> None:
        self._state, self._profile = state, profile
        self._wall: SkillcellError | None = None  # The latest, unless something has been read since.

    @contextmanager
    def noting_walls(self, row: Row) -> Iterator[None]:
        try:
            yield
        except SkillcellError as error:
            self._wall = error if error.reason is Reason.BOT_WALL else self._wall
            raise
        if uses_page(row) or not row.needs_browser or isinstance(row.does, HandsOff):
            self._wall = None

    def require_none_ignored(self) -> None:
        """At a run's end. A script may have caught the error of a wall, and gone on."""
        wall, self._wall = self._wall, None
        if wall:
            raise wall

    @asynccontextmanager
    async def around(self, row: Row, does: Does, call: Call) -> AsyncIterator[None]:
        if isinstance(does, HandsOff):  # The person is there to get past such a page.
            yield
            return
        await self._round_trips()
        async with minding_walls(row, does, call):
            yield
        if await self._round_trips(call.notes.opened) and isinstance(does, Acts):
            require_no_lost_write(call.state)

    def after_reply(self, row: Row, call: HttpCall) -> None:
        url, read = call.notes.fetched or (call.notes.opened, self._state.url)
        self._require_signed_in(read, url, is_read=Trait.ENVELOPE in row.traits or bool(call.notes.fetched))

    async def after_inner_command(self, outer: Call, call: Call) -> None:
        await self._round_trips(call.args.get("URL"))
        if "--any-status" not in outer.args:
            await require_no_wall(call.state, call.tab)
        self._require_signed_in(call.tab.page.url, call.args.get("URL"))

    def after_failure(self, error: SkillcellError) -> None:
        if error.reason is Reason.COMMAND_FAILED:  # A sign-in page lacks the element too.
            self._require_signed_in(self._state.url, None)

    async def after_last_command(self, state: PageState) -> None:
        if (tab := state.tabs.active) and (wall := await wall_in_tab(state, tab, quick=True)):
            raise redacted(wall, state)
        await self._round_trips()

    async def _round_trips(self, asked_for: str | None = None) -> bool:
        """True if a tab has been to its sign-in and back."""
        return await self._profile.round_trips(asked_for, self._state.deadline) if self._profile else False

    def _require_signed_in(self, url: str, asked_for: str | None, *, is_read: bool = True) -> None:
        if self._profile:
            self._profile.check_page(url, asked_for=asked_for, is_read=is_read)
