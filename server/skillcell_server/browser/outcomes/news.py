"""What a page has come to show since an action, judged without knowing the site's words."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.outcomes.page_view import PageView
from skillcell_server.browser.outcomes.wording import TYPED, has_fixed_words, has_wording, wording_of

# Four forms of `expect-page --says`.
NEW, NOTHING_NEW, NO_ALERT, NOTHING_MISSING = "new: ", "nothing new", "no alert", "nothing missing"
AND = " | "

_LOOK_MS = 2000
_FEW_LINES = 8
_MOST_LINES = 200
_PASSES_BY_ITSELF = re.compile(r"(\.{3}|…)$|\b(ago|just now)\b|^now$", re.IGNORECASE)


@dataclass(frozen=True)
class PageNews:
    alerts: Sequence[str] = ()
    """New flash messages, toasts and `alert()` dialogs."""
    echoes: Sequence[str] = ()
    """New lines that are a typed text, or a list's row with one."""
    messages: Sequence[str] = ()
    """The other new lines, but for a list's rows. If the page is another, its heading."""
    rows: Sequence[str] = ()
    is_redrawn: bool = False
    """So much is new that it is another page."""


def _cells(view: PageView) -> list[str]:
    return [cell.strip() for line in view.lines for cell in line.split("\t") if cell.strip()]


def _new_lines(view: PageView, before: PageView) -> list[str]:
    return list(Counter(_cells(view)) - Counter(_cells(before)))


def _shape(line: str) -> str:
    """The same for a count or a clock that has moved on."""
    return re.sub(r"\d+( \w+)?", "#", line)


async def news_of(
    frame: Frame, view: PageView, before: PageView, typed: Collection[str], dialogs: Sequence[str]
) -> PageNews:
    alerts = [one.text for one in view.new_notices(before) if one.is_alert and one.kind == "notice"]
    alerts = [text for text in (*alerts, *dialogs) if not _PASSES_BY_ITSELF.search(text)]
    new, had = _new_lines(view, before), set(map(_shape, _cells(before)))
    echoes = [line for line in new[:_MOST_LINES] if has_wording(line, TYPED, typed)]
    others = [
        line
        for line in new
        if line not in echoes and _shape(line) not in had and has_fixed_words(re.sub(r"\d", "", line))
    ]
    others = [line for line in others if not _PASSES_BY_ITSELF.search(line)]
    if len(others) > _FEW_LINES:
        heading = [view.heading] if view.heading and view.heading != before.heading else []
        return PageNews(alerts, echoes, heading, is_redrawn=True)
    neighbours: list[list[str] | None] = [None] * len(others)
    with suppress(PlaywrightError):
        neighbours = await ask(frame, "rowNeighbours", others, _LOOK_MS) if others else []
    earlier, rows = set(_cells(before)), []
    for line, near in zip(others, neighbours, strict=True):
        # Errors come as lists too, so an item is data only beside what was there, or beside what was typed.
        if near is not None and (not near or earlier.intersection(near) or set(echoes).intersection(near)):
            rows.append(line)
    echoes += [line for line in rows if TYPED in wording_of(line, typed)]
    return PageNews(alerts, echoes, [line for line in others if line not in rows], rows)


def named_before(news: PageNews, before: PageView) -> list[str]:
    """Lines of the earlier page that stand within a message, as a record's name does."""
    said = [*news.alerts, *news.messages]
    cells = (cell for cell in dict.fromkeys(_cells(before)) if len(cell) > 2)
    named = [cell for cell in cells if any(cell in text and cell != text for text in said)]
    # A name may also be part of a line, as in "Delete Ana Lima?".
    earlier = " ".join(before.lines)
    capitals = (found for text in said for found in re.findall(r"(?<=\w )[A-ZÀ-Þ][\w'’-]+", text))
    return [*named, *(word for word in capitals if word in earlier)][:20]


def unexpected(news: PageNews, says: str) -> Sequence[str]:
    """What a success did not show."""
    if says == NOTHING_NEW:
        return news.alerts or news.messages or ["Much of the page is new"] * news.is_redrawn
    return news.alerts if says == NO_ALERT else ()


def lacking(news: PageNews, view: PageView, before: PageView, says: str, typed: Collection[str]) -> str:
    """The first wording that no new line has."""
    new = [*news.alerts, *_new_lines(view, before)[: 5 * _MOST_LINES]]
    # A save that changes nothing, or a second one, leaves the page as it was.
    if not (news.alerts or news.messages or news.is_redrawn):
        new += _cells(view)[: 5 * _MOST_LINES]
    new += [one.text for one in view.new_notices(before)]
    wordings = says.removeprefix(NEW).split(AND)
    return next((one for one in wordings if not any(has_wording(line, one, typed) for line in new)), "")
