"""One look at a session's page: its outline, and which of its elements a selector matches."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from urllib.parse import urljoin

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import SkillcellError
from skillcell_server.authoring.repair.elements import role_of
from skillcell_server.authoring.repair.outline import Outline, PageNode, read_outline
from skillcell_server.authoring.repair.uses import Purpose, SelectorUse
from skillcell_server.browser.commands.call import PageState
from skillcell_server.browser.commands.command import Command
from skillcell_server.browser.commands.paging import as_plain_url
from skillcell_server.browser.commands.table import look_up
from skillcell_server.browser.engine.page_scripts import ask, find
from skillcell_server.browser.page.elements import Ref, body_of
from skillcell_server.browser.page.rows import RowReader
from skillcell_server.browser.page.stable_locators import lasting_selectors
from skillcell_server.browser.page.tab import Tab

MOST_ELEMENTS = 20_000
WHOLE_PAGE = ":root"
_MOST_LASTING = 60


@dataclass(frozen=True)
class PageLook:
    tab: Tab
    url: str
    status: int
    outline: Outline

    async def matches(self, selector: str, rows: str | None = None) -> list[PageNode]:
        """In the document's order. With `rows`, the selector is a field's."""
        with suppress(PlaywrightError, SkillcellError):
            found = await self.tab.locate(selector if rows is None else rows)
            if rows is not None and selector:
                found = found.locator(
                    " >> ".join(await self.tab.secrets.selector_parts(self.tab.frame, selector))
                )
            places = await ask(find(found, "takePlace").or_(body_of(self.tab.frame)), "takenPlaces")
            return [self.outline[place] for place in sorted(set(places)) if 0 <= place < len(self.outline)]
        return []

    async def lasting_selectors(self, node: PageNode) -> list[str]:
        frame = self.tab.frame
        with suppress(PlaywrightError):
            traits = await ask(find(frame, "outlined", node.place), "traits")
            role = role_of(node) if role_of(node).isalpha() else ""
            ref = Ref(frame, "", role, node.label or node.get("aria-label") or next(iter(node.names), ""))
            return list(islice(dict.fromkeys(lasting_selectors(ref, traits)), _MOST_LASTING))
        return []


async def look_at(tab: Tab, clean: Callable[[str], str]) -> PageLook | None:
    """None if the page is too large, or goes away meanwhile."""
    with suppress(PlaywrightError):
        if elements := await ask(tab.frame, "outline", MOST_ELEMENTS):
            outline = await asyncio.to_thread(read_outline, elements, clean)
            return PageLook(tab, tab.frame.url, await ask(tab.frame, "pageStatus"), outline)
    return None


async def wait_for_first(state: PageState, tab: Tab, uses: Sequence[SelectorUse]) -> None:
    """As long as the command itself would, so that the look shows what the command will meet."""
    seconds, use = state.options.element_seconds, uses[0]
    with suppress(PlaywrightError, SkillcellError):
        await state.waiter.catch_up()
        if use.purpose in (Purpose.ROWS, Purpose.FIELD):
            rows = use.selector if use.purpose is Purpose.ROWS else WHOLE_PAGE
            fields = [one.field for one in uses if one.field]
            reader = RowReader(tab, rows, fields, state.pending, lambda _: None, any_status=True)
            await reader.settled(lambda listing: any(any(row.values) for row in listing.rows), seconds)
        else:
            hidden_too = use.purpose is Purpose.VALUE or use.command == "upload"
            first = (await tab.locate(use.selector)).first
            await first.wait_for(state="attached" if hidden_too else "visible", timeout=seconds * 1000)


def detail_urls(state: PageState, command: Command) -> list[str]:
    """The pages that a `details` would open."""
    if state.extracted is None:
        return []
    (result, base), name = state.extracted, look_up("details").syntax.parse(command.args)["FIELD"]
    values = (item.get(name) for item in result["items"])
    with suppress(ValueError):
        return [as_plain_url(urljoin(base, value)) for value in values if value and isinstance(value, str)]
    return []


@asynccontextmanager
async def spare_tab(state: PageState) -> AsyncIterator[Tab]:
    active = state.tabs.active
    tab = await state.tabs.open()
    state.tabs.active = active
    try:
        yield tab
    finally:
        with suppress(PlaywrightError):
            await tab.page.close()
