"""An application whose session has expired sends the browser to its identity provider.

A provider that still knows the user sends it straight back, often by a script or a form that sends itself.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import Error, Page

from skillcell_server.browser.engine.page_scripts import ask

_STOP_SECONDS = 5
_TRIP_SECONDS = 15
_PAUSE_SECONDS = 0.05
_LOOK_MS = 1000


async def comes_back(
    page: Page, is_away: Callable[[str], bool], is_paused: Callable[[], bool] = lambda: False
) -> bool:
    """Waits while the page may still move on by itself. `is_paused` is true while a person is asked."""
    url, began = page.url, time.monotonic()
    arrived = began
    while is_away(page.url) and not page.is_closed():
        now = time.monotonic()
        if is_paused():
            began = arrived = now
        elif page.url != url:
            url, arrived = page.url, now
        elif now > began + _TRIP_SECONDS:
            return False
        with suppress(Error):  # It is between two pages.
            stop = await ask(page.main_frame, "signInStop", None, _LOOK_MS)
            if page.url == url and (stop == "rests" or now > arrived + _STOP_SECONDS):
                return False
        await asyncio.sleep(_PAUSE_SECONDS)
    with suppress(Error):
        await page.wait_for_load_state("domcontentloaded", timeout=_STOP_SECONDS * 1000)
    return not page.is_closed()
