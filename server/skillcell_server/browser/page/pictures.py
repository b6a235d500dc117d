"""The picture that a person is shown with a question."""

from contextlib import suppress

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator

from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.tab import Tab

_SCREENSHOT_TIMEOUT_MS = 10_000


async def picture(tab: Tab, marked: Locator | None = None, frame: Frame | None = None) -> bytes:
    """The tab, with a ring around the element of that frame. Empty if the page cannot be drawn."""
    try:
        if marked:
            await ask(marked, "spotlight", None, _SCREENSHOT_TIMEOUT_MS)
        async with tab.secrets.hidden(tab.page):
            return await tab.page.screenshot(caret="initial", timeout=_SCREENSHOT_TIMEOUT_MS)
    except PlaywrightError:
        return b""
    finally:
        if frame:
            with suppress(PlaywrightError):
                await ask(frame, "unmark", None, _SCREENSHOT_TIMEOUT_MS)
