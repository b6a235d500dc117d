"""A picture of the page whose write is held."""

import asyncio
import base64
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError

from skillcell_server.browser.guard.touched import target_id
from skillcell_server.browser.page.tab import Tab
from skillcell_server.browser.page.tabs import Tabs

_SECONDS = 5
_HIDING_SECONDS = 2


async def picture_of_sender(tabs: Tabs | None, sender_tab: str) -> bytes:
    """A PNG of that tab, or else of the active one. Empty if the page cannot be drawn."""
    if tabs is None:
        return b""
    with suppress(PlaywrightError, TimeoutError):
        async with asyncio.timeout(_SECONDS):
            senders = [tab for tab in tabs if await target_id(tab) == sender_tab]
            if (tab := senders[0] if senders else tabs.active) and tab.page.url != "about:blank":
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HIDING_SECONDS), tab.secrets.hidden(tab.page):
                        return await _capture(tab)
                if tab.secrets.showed_none(tab.page):
                    return await _capture(tab)
    return b""


async def _capture(tab: Tab) -> bytes:
    """Playwright's own screenshot would wait for a held form to be sent."""
    taken = await (await tab.devtools()).send("Page.captureScreenshot")
    return base64.b64decode(taken["data"])
