"""The picture that a person is shown with a question."""

from contextlib import suppress

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator, Page

from skillcell_server.browser.engine.page_scripts import ask

_SCREENSHOT_TIMEOUT_MS = 10_000


async def picture(page: Page, marked: Locator | None = None, frame: Frame | None = None) -> bytes:
    """The tab, with a ring around the element of that frame. Empty if the page cannot be drawn."""
    try:
        if marked:
            await ask(marked, "spotlight", None, _SCREENSHOT_TIMEOUT_MS)
        return await page.screenshot(caret="initial", timeout=_SCREENSHOT_TIMEOUT_MS)
    except PlaywrightError:
        return b""
    finally:
        if frame:
            with suppress(PlaywrightError):
                await ask(frame, "unmark", None, _SCREENSHOT_TIMEOUT_MS)
