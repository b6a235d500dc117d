"""Has the browser keep a page's answers, which are otherwise lost when the page moves on."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import CDPSession, Error, Page

_ANSWER_BYTES = 2**20

_keeping: dict[Page, tuple[CDPSession, dict[str, int]]] = {}


async def keep_bodies(page: Page, session: CDPSession, total_bytes: int, body_bytes: int) -> None:
    sizes = {"maxTotalBufferSize": total_bytes, "maxResourceBufferSize": body_bytes}
    await session.send("Network.enable", sizes)
    if not page.is_closed():
        _keeping[page] = (session, sizes)
        page.once("close", _forget)
        await keep_bodies_again(page)


async def keep_answers(page: Page, devtools: Callable[[], Awaitable[CDPSession]]) -> None:
    """The latest few, for a page that is not being recorded."""
    if page not in _keeping:
        with suppress(Error):
            await keep_bodies(page, await devtools(), 16 * _ANSWER_BYTES, _ANSWER_BYTES)


async def keep_bodies_again(page: Page) -> None:
    """Chromium stops keeping them whenever any DevTools session of the page detaches."""
    if page in _keeping:
        session, sizes = _keeping[page]
        with suppress(Error):  # It has closed.
            await session.send("Network.configureDurableMessages", sizes)


def _forget(page: Page) -> None:
    _keeping.pop(page, None)
