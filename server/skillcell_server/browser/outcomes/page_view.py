"""A look at what a page in the browser shows."""

from collections.abc import Callable

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from skillcell.fetched.page_words import NOTHING_FOUND, Notice, PageView, says_no_record
from skillcell_server.browser.engine.page_scripts import ask

__all__ = ["NOTHING_FOUND", "Notice", "PageView", "says_no_record", "view_of"]

_LOOK_MS = 3000


async def view_of(frame: Frame, redact: Callable[[str], str]) -> PageView | None:
    """None while the page cannot answer, as when it is being replaced."""
    url = frame.url
    try:
        seen = await ask(frame, "pageView", timeout_ms=_LOOK_MS)
    except PlaywrightError:
        return None
    if frame.url != url:
        return None
    return PageView(
        url=redact(url),
        status=seen["status"],
        loading=seen["loading"],
        heading=redact(seen["heading"])[:300],
        title=redact(seen["title"])[:300],
        passwords=seen["passwords"],
        offers_sign_in=seen["offersSignIn"],
        notices=tuple(
            Notice(n["kind"], redact(n["text"])[:300], redact(n["selector"]), n["isAlert"])
            for n in seen["notices"]
        ),
        lines=tuple(line[:300] for line in redact("\n".join(seen["lines"])).split("\n")),
    )
