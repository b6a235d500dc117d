"""A picture of the page whose write is held."""

import asyncio
import base64
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError

from skillcell_server.browser.guard.touched import target_id
from skillcell_server.browser.page.tabs import Tabs

_SECONDS = 3


async def picture_of_sender(tabs: Tabs, sender_tab: str) -> bytes:
    """A PNG of that tab, or else of the active one. Empty if the page cannot be drawn."""
    with suppress(PlaywrightError, TimeoutError):
        async with asyncio.timeout(_SECONDS):
            senders = [tab for tab in tabs if await target_id(tab) == sender_tab]
            if (tab := senders[0] if senders else tabs.active) and tab.page.url != "about:blank":
                # Playwright's own screenshot would wait for a held form to be sent.
                taken = await (await tab.devtools()).send("Page.captureScreenshot")
                return base64.b64decode(taken["data"])
    return b""
