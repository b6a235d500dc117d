"""Keeps a bot wall from being read as data, or acted on. Which commands that is follows from their rows."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from playwright.async_api import Frame

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import Call, PageState
from skillcell_server.browser.commands.row import Acts, Composes, Does, Navigates, Row, RunsScript, Trait
from skillcell_server.browser.page.tab import Tab

# They tell of the session, and so help to see why a wall came.
_NOT_OF_THE_PAGE = ("console", "dialog", "network", "cookies", "storage", "cookie", "load-html")
_ALSO_OF_THE_PAGE = ("is", "pdf", "archive")
_MAY_BE_DUE_TO_A_WALL = (Reason.COMMAND_FAILED, Reason.SITE_UNREACHABLE)


def uses_page(row: Row) -> bool:
    if row.name in _NOT_OF_THE_PAGE or Trait.ALL_TABS in row.traits:
        return False
    return Trait.QUOTES_PAGE in row.traits or isinstance(row.does, Acts) or row.name in _ALSO_OF_THE_PAGE


@asynccontextmanager
async def minding_walls(row: Row, does: Does, call: Call) -> AsyncIterator[None]:
    state, tab, began = call.state, call.tab, time.monotonic()
    if "--any-status" in call.args:
        for frame in _frames(tab):
            state.walls.accept(frame)
        yield
        return
    if uses_page(row):
        await require_no_wall(state, tab)
    try:
        yield
    except SkillcellError as error:
        if error.reason in _MAY_BE_DUE_TO_A_WALL and (uses_page(row) or row.name == "wait"):
            raise await wall_in_tab(state, tab) or await _met_by_data(state, tab) or error from None
        raise
    if isinstance(does, RunsScript):
        if wall := await _met_by_data(state, tab, since=began):
            raise wall
    elif isinstance(does, Navigates | Acts):
        if wall := await wall_in_tab(state, tab, quick=True):
            call.warn(f"{wall.message}. {wall.hint}")
    elif uses_page(row):
        if wall := await wall_in_tab(state, tab):  # It came while the command waited.
            raise wall
        if wall := await _met_by_data(state, tab):
            rows = state.extracted[0]["items"] if isinstance(does, Composes) and state.extracted else None
            if rows == [] or (rows and await _met_by_data(state, tab, since=state.action.began)):
                raise wall
            state.guarded.network.reports.warn(f"The page may be incomplete: {wall.message}")


async def require_no_wall(state: PageState, tab: Tab) -> None:
    for frame in _frames(tab):
        if wall := await state.walls.shown_in(frame, patience=state.options.element_seconds):
            raise wall


async def wall_in_tab(state: PageState, tab: Tab, *, quick: bool = False) -> SkillcellError | None:
    for frame in _frames(tab):
        if wall := await state.walls.shown_in(frame, quick=quick):
            return wall
    return None


async def _met_by_data(state: PageState, tab: Tab, since: float = 0) -> SkillcellError | None:
    return await state.walls.met_by_data(_frames(tab)[-1], since)


def _frames(tab: Tab) -> list[Frame]:
    return [tab.page.main_frame, *([tab.entered] if tab.entered else [])]
