"""Reading a list to its end: by its Next link or button, or by scrolling."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote, urldefrag, urlsplit

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.commands.data_failures import data_failure
from skillcell_server.browser.commands.row import Perform
from skillcell_server.browser.engine.page_scripts import ask, find
from skillcell_server.browser.page.action_waiter import NAVIGATION_SECONDS
from skillcell_server.browser.page.elements import REF, body_of
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.late_rows import LateRows
from skillcell_server.browser.page.rows import ListRow, ListView, RowReader, describe_failure
from skillcell_server.browser.page.scrolled_rows import ScrolledRows
from skillcell_server.policy.site_rules import checked_url
from skillcell_server.policy.sites import shown_url
from skillcell_server.secrets.secret import MENTION

_LATE_NEXT_SECONDS = 0.4
_MORE_ROWS_SECONDS = 1.5
_PASSING_SECONDS = 0.1
_ASKS_FOR_MORE = re.compile(r"\b(more|mais|next page)\b", re.IGNORECASE)


@dataclass(frozen=True)
class WholeList:
    rows: list[ListRow]
    pages: int
    complete: bool


@dataclass(frozen=True)
class NextControl:
    selector: str
    url: str | None
    """Set for a plain link, which needs no click."""


def as_plain_url(url: str) -> str:
    """A page chose it, so it must not be taken to name a secret."""
    return MENTION.sub(lambda mention: quote(mention[0]), url)


def require_room(call: Call, characters: int) -> None:
    if characters > (limit := call.state.options.max_reply_bytes):
        raise failed(
            f"The rows of `{call.name}` are over the limit of {limit:,} bytes",
            "ask for fewer fields or pages",
        )


def _size(rows: list[ListRow]) -> int:
    return sum(len(repr(row.values)) for row in rows)


async def follow_pages(
    call: Call, perform: Perform, reader: RowReader, late: LateRows, first: ListView, limit: int
) -> WholeList:
    earlier: list[ListRow] = []
    listing, pages, size = first, 1, 0
    visited, contents = {call.tab.frame.url}, {first.content}
    while True:
        call.state.deadline.restart()
        control = await _find_next(call, reader, is_first=False)
        if not control:
            if listing.scripted:
                # A script may draw or enable the control a moment after the rows.
                await asyncio.sleep(_LATE_NEXT_SECONDS)
                listing = await reader.settled(lambda _: True, 0)
            control = await _find_next(call, reader, is_first=pages == 1)
        if not control or pages == limit:
            return WholeList(earlier + listing.rows, pages, complete=not control)
        if control.url in visited:
            raise _loop(pages, f"leads back to {shown_url(control.url or '')}")
        before, began = listing, time.monotonic()
        listing = await late.added_to(await _turn_page(call, perform, reader, control, before))
        if not listing.rows or listing.content == before.content:
            await _require_end(call, reader, before, listing, pages, began)
            return WholeList(earlier + before.rows, pages, complete=True)
        if listing.content in contents:
            raise _loop(pages, "leads to rows that were already read")
        # "Load more" keeps the rows that were there.
        if not (len(listing.rows) > len(before.rows) and _keeps_rows(before, listing)):
            earlier += before.rows
            size += _size(before.rows)
        require_room(call, size + _size(listing.rows))
        contents.add(listing.content)
        visited.add(control.url or "")
        pages += 1


def _keeps_rows(before: ListView, after: ListView) -> bool:
    """But for the last, which may have been the row that holds the button."""
    kept = before.rows[:-1] or before.rows
    return all(
        old.values == new.values and (old.pin == new.pin or old.digest == new.digest)
        for old, new in zip(kept, after.rows, strict=False)
    )


def _loop(page: int, how: str) -> SkillcellError:
    return failed(
        f"The pages form a loop: Next on page {page} {how}",
        "give --next a selector that matches only Next, and nothing on the last page",
    )


async def _find_next(call: Call, reader: RowReader, is_first: bool) -> NextControl | None:
    selector, frame = call.args["--next"], call.tab.frame
    matches = find(await call.tab.locate(selector), "takeNext")
    found: list[dict[str, Any]] = await ask(matches.or_(body_of(frame)), "nextControls")
    if is_first and not found:
        await _refuse_other_next(call, f"--next {selector} matches nothing")
    if is_first and not found and "--quiet" not in call.args:
        reader.warn(f"--next {selector} matches nothing, so the list was taken to have one page")
    call.notes.needs_write |= any(one["isButton"] and not one["url"] for one in found)
    usable = [(position, one) for position, one in enumerate(found) if one["usable"]]
    if not usable:
        return None
    if len({one["url"] or one["name"] for _, one in usable}) > 1:
        raise failed(
            f"--next {selector} matches {len(usable)} links or buttons that differ",
            "narrow it to the one that leads to the next page",
        )
    position, url = usable[0][0], usable[0][1]["url"]
    # A link within the page usually has a script behind it, which only a click runs.
    if url and "#" in url and urldefrag(url).url == urldefrag(frame.url).url and call.state.options.may_write:
        url = None
    call.notes.needs_write |= not url
    return NextControl(selector if REF.fullmatch(selector) else f"{selector} >> nth={position}", url)


async def _refuse_other_next(call: Call, why: str) -> None:
    """A bare arrow or a link to elsewhere may belong to something other than the list."""
    frame = call.tab.frame
    other = await ask(frame, "nextControl")
    here, there = urlsplit(frame.url), urlsplit(other["url"])
    is_this_list = there.path.startswith(here.path) and (there.query or "/page/" in there.path)
    if is_this_list or _ASKS_FOR_MORE.search(other["selector"]):
        raise failed(f"{why}, but the list goes on", f"read it with --next {other['selector']!r}")


async def _turn_page(
    call: Call, perform: Perform, reader: RowReader, control: NextControl, before: ListView
) -> ListView:
    if control.url is None:
        try:
            await perform("click", control.selector)
        except SkillcellError as error:
            if error.reason is not Reason.COMMAND_NOT_ALLOWED:
                raise
            message = f"Next is a button and not a plain link, so it must be clicked. {error.message}"
            raise SkillcellError(error.reason, message, error.hint) from None
        await call.state.waiter.catch_up()
    elif call.tab.entered:
        url = checked_url(control.url, call.tab.sites)
        await call.tab.frame.goto(url, wait_until="domcontentloaded", timeout=NAVIGATION_SECONDS * 1000)
    else:
        await perform("goto", as_plain_url(control.url))
    call.state.deadline.restart()

    def is_new(listing: ListView) -> bool:
        if not listing.rows:
            return False
        # Text outside the fields may change by itself, as "2 seconds ago" does.
        redrawn = listing.rows[0].pin != before.rows[0].pin if before.rows else True
        return listing.values != before.values or (redrawn and listing.content != before.content)

    listing = await reader.settled(is_new, call.state.options.element_seconds)
    if control.url is None:
        # The first change may be only a part of the redraw.
        await asyncio.sleep(_PASSING_SECONDS)
        listing = await reader.settled(is_new, 0)
    return listing


async def _require_end(
    call: Call, reader: RowReader, before: ListView, after: ListView, page: int, began: float
) -> None:
    """Next brought no new rows. That ends a list only if nothing failed and the list says that it is over."""
    frame = call.tab.frame
    problem = "did not change the rows" if after.rows else f"led to {shown_url(frame.url)}, which has no rows"
    if request := call.state.pending.failed_since(frame, began):
        raise failed(f"Next on page {page} failed: {describe_failure(request)}", "try again")
    if refusal := await data_failure(call, frame, began, may_be_absent=True):
        raise failed(f"Next on page {page} failed: {refusal}", "try again")
    if after.busy or call.state.pending.unanswered_since(frame, began):
        raise failed(f"The page after page {page} was still loading, so the list is incomplete", "try again")
    is_same_list = before.rows and after.rows and before.rows[0].pin == after.rows[0].pin
    is_empty_list = not after.rows and before.holder and await ask(frame, "hasEmptyList", before.holder)
    if (is_same_list or is_empty_list) and not await _find_next(call, reader, is_first=False):
        reader.warn(f"Next on page {page} gave no more rows and is gone, so the list was taken to end there")
        return
    raise failed(
        f"Next on page {page} {problem}, so the list may be incomplete",
        "if the page only hides the other pages' rows, add --visible"
        if after.hidden and not reader.visible_only
        else "give --next a selector that matches only Next, and nothing on the last page",
    )


async def scroll_through(
    call: Call, reader: RowReader, late: LateRows, first: ListView, limit: int
) -> WholeList:
    if first.rows and await ask(call.tab.frame, "scrollRowsToStart"):
        first = await reader.settled(partial(_differs, first), _MORE_ROWS_SECONDS)
    collected, pages = ScrolledRows(first.rows), 1
    if first.rows:
        async for view in _views(call, reader, late, first):
            known = list(collected.rows)
            collected.add(view.rows)
            if len(collected.rows) > len(known):
                if pages == limit:
                    return WholeList(known, pages, complete=False)
                pages += 1
                require_room(call, _size(view.rows) * len(collected.rows) // len(view.rows))
    return WholeList(collected.rows, pages, complete=True)


def _differs(before: ListView, after: ListView) -> bool:
    """Rows came, went or were filled in. A row that only shows a clock does not count."""

    def extent(listing: ListView) -> object:
        return [(round(row.top or 0), any(row.values)) for row in listing.rows]

    return bool(after.rows) and extent(before) != extent(after)


async def _views(call: Call, reader: RowReader, late: LateRows, listing: ListView) -> AsyncIterator[ListView]:
    """Scrolls until the pane is at its end and no more rows come."""
    progressed, last_progress = True, time.monotonic()
    while True:
        before, asked = listing, time.monotonic()
        moved = await ask(call.tab.frame, "scrollRowsOn")
        # What follows the list, such as a long footer, is passed quickly.
        seconds = _MORE_ROWS_SECONDS if progressed or not moved else _PASSING_SECONDS
        listing = await reader.settled(partial(_differs, before), seconds, quiet=0.04)
        if not (moved or _differs(before, listing)):
            listing = await late.added_to(listing)
        yield listing
        if progressed := _differs(before, listing):
            last_progress = asked
            call.state.deadline.restart()
        elif not moved:
            break
    if request := call.state.pending.failed_since(call.tab.frame, last_progress):
        raise failed(f"The list stopped short: {describe_failure(request)}", "try again")
    if problem := await data_failure(call, call.tab.frame, last_progress, may_be_absent=True):
        raise failed(f"The list stopped short: {problem}", "try again")
    if listing.busy or not listing.rows or call.state.pending.unanswered_since(call.tab.frame, last_progress):
        raise failed(
            "The list was still loading at the end of the scroll, so rows may be missing", "try again"
        )
    await _refuse_other_next(call, "Scrolling brings no more rows")
