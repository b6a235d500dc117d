"""Tells a missing element from a browser that had no time to look for it.

Playwright's time limit runs outside the page, so it passes just the same when the page never answered.
"""

import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Locator
from playwright.async_api import TimeoutError as PlaywrightTimeout

from skillcell_server.browser.page.failures import browser_slow, element_missing

MOST_WAITS = 4
_PROMPT_SECONDS = 1

_T = TypeVar("_T")


async def is_surely_absent(element: Locator) -> bool:
    """The page says so, and promptly: one that was stalled may have yet to draw the element."""
    began = time.monotonic()
    try:
        return not await element.count() and time.monotonic() - began < _PROMPT_SECONDS
    except PlaywrightError:
        return False  # A new page is coming, or the tab has gone. The next try tells which.


async def has_come(command: str, selector: str, element: Locator) -> bool:
    """The page's own answer, once the time that the caller gave has passed."""
    for _ in range(MOST_WAITS):
        if await is_surely_absent(element):
            return False
        if await element.count():
            return True
    raise browser_slow(command, selector)


async def once_there(
    command: str, selector: str, element: Locator, use: Callable[[float], Awaitable[_T]], seconds: float
) -> _T:
    """`use` is a Playwright call that waits for the element, given a timeout in milliseconds."""
    for waits in range(1, MOST_WAITS + 1):
        try:
            return await use(seconds * 1000)
        except PlaywrightTimeout:
            if await is_surely_absent(element):
                raise element_missing(command, selector, waits * seconds) from None
    raise browser_slow(command, selector)
