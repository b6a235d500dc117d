"""Following where a context's tabs go."""

from collections.abc import Awaitable, Callable

from playwright.async_api import BrowserContext, Frame, Page


def on_each_page(context: BrowserContext, arrived: Callable[[str], Awaitable[None] | None]) -> None:
    """Tell of every web page that a tab of this context comes to from now on."""

    async def navigated(frame: Frame) -> None:
        if frame.parent_frame is None and frame.url.startswith("http") and (rest := arrived(frame.url)):
            await rest

    async def opened(page: Page) -> None:
        page.on("framenavigated", navigated)
        await navigated(page.main_frame)

    context.on("page", opened)
    for page in context.pages:
        page.on("framenavigated", navigated)
