"""Moving state into a browser context and out of it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error

from skillcell.errors import Reason, SkillcellError
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.tab_storage import load_tab_storage, tab_storage
from skillcell_server.profiles.unkeepable import OnUnkept, drop_unkeepable

_LOAD_SECONDS = 60
_BUSY_PAGE_SECONDS = 3
_READ_SECONDS = 20


async def load(context: BrowserContext, state: ProfileState, warn: Callable[[str], None]) -> None:
    """Into a context that has opened no page yet."""
    storage: Any = {"cookies": [], "origins": state.with_tab_storage({}).origins}
    cookies: list[Any] = state.cookies
    try:
        async with asyncio.timeout(_LOAD_SECONDS):
            if storage["origins"]:
                await context.set_storage_state(storage)
            await load_tab_storage(context, state)
            if cookies and not await _accepts(context, cookies):
                # The browser takes all or none, and one odd cookie should not sign its user out.
                for cookie in cookies:
                    if not await _accepts(context, [cookie]):
                        warn(
                            f"The browser refuses the profile's cookie {cookie['name']} of {cookie['domain']}"
                        )
    except (Error, TimeoutError):
        # The browser's own message could quote what is stored.
        raise SkillcellError(
            Reason.BROWSER_UNAVAILABLE,
            "The browser could not load the profile's storage",
            "try again; if it fails again, run `skillcell profile logout --site SITE` and sign in again",
        ) from None


async def _accepts(context: BrowserContext, cookies: list[Any]) -> bool:
    try:
        await context.add_cookies(cookies)
    except Error as error:
        if "closed" in error.message:
            raise
        return False
    return True


async def capture(
    context: BrowserContext,
    loaded: ProfileState,
    *,
    may_close_tabs: bool = True,
    by_person: bool = False,
    on_unkept: OnUnkept = lambda _origin, _kinds: None,
) -> ProfileState:
    """What the context holds now. Where its storage cannot be read, that of `loaded` stands in."""
    of_tabs = await tab_storage(context, loaded, whole=by_person)
    held = await _read_somehow(context, loaded, may_close_tabs)
    known = {item["origin"]: item.get("indexedDB") for item in loaded.origins}
    for item in held.origins:
        if item.get("indexedDB") and item["indexedDB"] != known.get(item["origin"]):
            await drop_unkeepable(context, item, on_unkept)
    return held.with_tab_storage(of_tabs)


async def _read_somehow(context: BrowserContext, loaded: ProfileState, may_close_tabs: bool) -> ProfileState:
    with suppress(Error, TimeoutError):
        return await _read(context, _BUSY_PAGE_SECONDS if may_close_tabs else _READ_SECONDS)
    if may_close_tabs:  # A page that never rests cannot be asked; a fresh one can.
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(page.close() for page in context.pages)), _READ_SECONDS)
            return await _read(context, _READ_SECONDS)
    try:
        return ProfileState.of(await asyncio.wait_for(context.cookies(), _READ_SECONDS), loaded.origins)
    except (Error, TimeoutError):
        raise SkillcellError(Reason.BROWSER_UNAVAILABLE, "The browser died", "try again") from None


async def _read(context: BrowserContext, seconds: float) -> ProfileState:
    held = await asyncio.wait_for(context.storage_state(indexed_db=True), seconds)
    return ProfileState.of(held["cookies"], held["origins"])
