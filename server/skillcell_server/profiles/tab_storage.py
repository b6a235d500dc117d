"""sessionStorage, which belongs to a tab and so is not in Playwright's storage state."""

import asyncio
import json
from contextlib import suppress
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Error, Page

from skillcell_server.profiles.merging import may_be_credential
from skillcell_server.profiles.page_events import on_each_page
from skillcell_server.profiles.state import TAB_STORE, Item, ProfileState

_READ_SECONDS = 3


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


async def load_tab_storage(context: BrowserContext, state: ProfileState) -> None:
    """Into the first tab that comes to each origin. Doing it again would bring back a spent token."""
    waiting = {}
    for item in state.origins:
        if entries := item.get(TAB_STORE):
            waiting[item["origin"]] = await context.add_init_script(
                f"if (top === self && location.origin === {json.dumps(item['origin'])})"
                " if (!sessionStorage.length)"
                f" for (const {{name, value}} of {json.dumps(entries)}) sessionStorage.setItem(name, value)"
            )

    async def arrived(url: str) -> None:
        if script := waiting.pop(origin_of(url), None):
            with suppress(Error):
                await script.close()

    if waiting:
        on_each_page(context, arrived)


async def tab_storage(context: BrowserContext, loaded: ProfileState, *, whole: bool) -> dict[str, list[Item]]:
    """By origin, from its oldest tab. For an origin that no tab shows, what was loaded stands in.

    Unless `whole`, a new entry counts only if it may be part of a sign-in: a list's filter or a half-done
    form must not change what the next run sees.
    """
    before = {item["origin"]: item.get(TAB_STORE, []) for item in loaded.origins}
    found = dict(before)
    for read in reversed(await asyncio.gather(*map(_read, context.pages))):
        if read:
            origin, entries = read
            known = {entry["name"] for entry in before.get(origin, ())}
            found[origin] = [
                one for one in entries if whole or one["name"] in known or may_be_credential(one)
            ]
    return {origin: entries for origin, entries in found.items() if entries}


async def _read(page: Page) -> tuple[str, list[Item]] | None:
    with suppress(Error, TimeoutError):
        if (origin := origin_of(page.url)).startswith("http"):
            entries = await asyncio.wait_for(page.session_storage.items(), _READ_SECONDS)
            if origin_of(page.url) == origin:
                return origin, sorted(
                    (dict(entry) for entry in entries), key=lambda entry: str(entry["name"])
                )
    return None
