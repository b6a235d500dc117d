"""Moving state into a browser context and out of it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error, Frame, Page

from skillcell.errors import Reason, SkillcellError
from skillcell_server.profiles.state import ProfileState

_LOAD_SECONDS = 60
_BUSY_PAGE_SECONDS = 3
_READ_SECONDS = 20


async def load(context: BrowserContext, state: ProfileState, warn: Callable[[str], None]) -> None:
    """Into a context that has opened no page yet."""
    storage: Any = {"cookies": [], "origins": state.origins}
    cookies: list[Any] = state.cookies
    try:
        async with asyncio.timeout(_LOAD_SECONDS):
            if state.origins:
                await context.set_storage_state(storage)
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
    context: BrowserContext, loaded: ProfileState, *, may_close_tabs: bool = True
) -> ProfileState:
    """What the context holds now. Where its storage cannot be read, that of `loaded` stands in."""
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


def on_each_page(context: BrowserContext, arrived: Callable[[str], None]) -> None:
    """Tell of every web page that a tab of this context shows from now on."""

    def navigated(frame: Frame) -> None:
        if frame.parent_frame is None and frame.url.startswith("http"):
            arrived(frame.url)

    def watch(page: Page) -> None:
        page.on("framenavigated", navigated)
        navigated(page.main_frame)

    context.on("page", watch)
    for page in context.pages:
        watch(page)
