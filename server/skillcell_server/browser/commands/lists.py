"""Commands that give a page's data as JSON: `extract`, `details` and `json`."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urldefrag, urljoin

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import SkillcellError
from skillcell.fetched.headings import SeenHeadings
from skillcell_server.browser.commands.call import Call, as_json
from skillcell_server.browser.commands.data_failures import data_failure, stale_rows
from skillcell_server.browser.commands.paging import as_plain_url, follow_pages, require_room, scroll_through
from skillcell_server.browser.commands.row import Perform
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.outcomes.page_view import view_of
from skillcell_server.browser.page.failures import SERVICE_WORKER_NOTE, failed, wanted_service_worker
from skillcell_server.browser.page.late_rows import LateRows
from skillcell_server.browser.page.rows import (
    ListView,
    RowField,
    RowReader,
    Value,
    describe_failure,
    refuse_error_page,
)
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.sign_in import is_sign_in_url
from skillcell_server.policy.site_rules import checked_url
from skillcell_server.policy.sites import shown_url

_MAX_FIELDS = 100
_DEFAULT_PAGES, _MAX_PAGES = 1000, 100_000
_LATE_FIELD_SECONDS = 0.5
_PLAIN_FIELD = re.compile(r"[^=\s\[(]+=")
_ADDRESS = re.compile(r"https?://|\.{0,2}/|[?#]", re.IGNORECASE)


def has_only_fields(words: Sequence[str]) -> bool:
    """Then the first word is the rows' selector, even if it looks like a flag."""
    return all(_PLAIN_FIELD.match(word) for word in words[1:])


def _fields(call: Call, slot: str) -> list[RowField]:
    words = call.args.all(slot)
    fields = [field for word in words if (field := RowField.parse(word))]
    if len({field.name for field in fields}) != len(words) or len(words) > _MAX_FIELDS:
        raise call.args.misuse(
            f"give up to {_MAX_FIELDS} different fields, such as title=h2 url=a@href id=@data-id"
        )
    for field in fields:
        if field.name in ("--next", "--max-pages"):
            call.warn(f"{field.name}= names a field. For the flag, put a space in place of the =")
    return fields


def _reader(call: Call, tab: Tab, selector: str, fields: Sequence[RowField]) -> RowReader:
    def note_headings(listing: ListView) -> None:
        for field, headings in zip(fields, listing.headings, strict=True):
            redacted = map(call.state.redactor.text, headings)
            call.state.headings.add(field.name, redacted, shown_url(tab.frame.url))

    return RowReader(
        tab,
        selector,
        fields,
        call.state.pending,
        call.warn,
        visible_only="--visible" in call.args,
        any_status="--any-status" in call.args,
        tracked="--next" in call.args or "--scroll" in call.args,
        on_settled=note_headings,
    )


async def extract(call: Call, perform: Perform) -> str:
    args, fields = call.args, _fields(call, "FIELD=SELECTOR")
    reader = _reader(call, call.tab, args["ROW_SELECTOR"], fields)
    if "--next" in args and "--scroll" in args:
        raise args.misuse("give --next or --scroll, not both")
    if "--max-pages" in args and not reader.tracked:
        raise args.misuse("--max-pages goes with --next or --scroll")
    limit = args.number("--max-pages", _DEFAULT_PAGES, 1, _MAX_PAGES)
    call.state.extracted, call.state.headings = None, SeenHeadings()
    await call.state.waiter.catch_up()
    call.state.deadline.restart()
    first = await reader.settled(lambda listing: listing.rows, call.state.options.element_seconds)
    # A plain run does not pay for this wait.
    action, exploring = call.state.action, bool(call.state.options.on_step)
    late = LateRows(
        reader, call.state.deadline, wanted=action.is_checked, exploring=exploring, timer_ms=action.timer_ms
    )
    first = await late.added_to(first)
    call.state.deadline.restart()
    call.state.stale_because = await stale_rows(call, call.tab.frame) if first.rows else ""
    if call.state.stale_because:
        call.warn(f"These may be the earlier rows: {call.state.stale_because}")
    rows, paging = first.rows, {}
    if reader.tracked:
        whole = await (
            follow_pages(call, perform, reader, late, first, limit)
            if "--next" in args
            else scroll_through(call, reader, late, first, limit)
        )
        rows, paging = whole.rows, {"pages": whole.pages, "complete": whole.complete}
        if not whole.complete:
            call.warn(f"The list goes on: `extract` stopped at the limit of {limit} pages (--max-pages)")
    items = [_item(fields, row.values) for row in rows]
    late.warn_of_sockets(has_rows=bool(items))
    call.notes.timer_ms, call.notes.by_socket = late.timer_ms, late.by_socket
    if not items:
        await _explain_no_rows(call, reader, first)
    elif first.hidden and len(first.rows) > first.hidden and not reader.visible_only:
        _advise(call, f"{first.hidden} of the {len(first.rows)} rows are hidden; --visible leaves them out")
    return _result(call, {"items": items, "count": len(items), **paging}, fields)


def _item(fields: Sequence[RowField], values: Sequence[Value]) -> dict[str, Value]:
    return {field.name: value for field, value in zip(fields, values, strict=True)}


def _advise(call: Call, message: str) -> None:
    if "--quiet" not in call.args:
        call.warn(message)


def _result(call: Call, result: dict[str, Any], fields: Sequence[RowField]) -> str:
    for field in fields:
        if result["items"] and all(item[field.name] in (None, []) for item in result["items"]):
            state = "empty" if field.is_list else "null"
            _advise(call, f'The field "{field.name}" is {state} in every row: check its selector')
    call.state.extracted = result, call.tab.frame.url
    return as_json(result, own_keys=True)


async def _explain_no_rows(call: Call, reader: RowReader, listing: ListView) -> None:
    pending, frame = call.state.pending, call.tab.frame
    request = pending.failed_since(frame, 0)
    later = pending.answered_since(frame, call.state.action.began)
    if request and request.started < call.state.action.began:
        # An earlier search's failure says nothing of this one.
        request = None if any(one.endpoint == request.endpoint for one in later) else request
    if (
        request
        and not reader.any_status
        and (request.status in (0, 401, 429) or (request.status or 0) >= 500)
    ):
        raise failed(
            f"There are no rows, and {describe_failure(request)}",
            "try again; --any-status takes the page as it is",
        )
    if request:
        call.warn(f"There are no rows, and {describe_failure(request)}")
    elif listing.scripted and await wanted_service_worker(call.tab.page):
        call.warn(f"There are no rows. {SERVICE_WORKER_NOTE}")
    elif listing.hidden:
        _advise(call, f"All {listing.hidden} matches of {reader.selector} are hidden")
    else:
        _advise(call, f"{reader.selector} matches nothing, so there are no rows")


async def details(call: Call, perform: Perform) -> str:
    fields = _fields(call, "NAME=SELECTOR")
    if call.state.extracted is None:
        raise call.args.misuse("run `extract` first: `details` adds fields to its rows")
    result, base = call.state.extracted
    urls = _row_urls(call, result["items"], base, fields)
    call.state.headings.forget(field.name for field in fields)  # An earlier try may have failed halfway.
    found: dict[str | None, list[Value]] = {None: [[] if field.is_list else None for field in fields]}
    if any(urls):
        size = 0
        async with _spare_tab(call) as tab:
            reader = _reader(call, tab, ":root", fields)
            for number, url in enumerate(urls, 1):
                if url and url not in found:
                    try:
                        found[url] = await _read_page(call, perform, reader, url)
                    except SkillcellError as error:
                        message = f"Row {number}: {error.message}"
                        raise SkillcellError(error.reason, message, error.hint, error.details) from None
                    require_room(call, size := size + len(repr(found[url])))
    items = [item | _item(fields, found[url]) for item, url in zip(result["items"], urls, strict=True)]
    return _result(call, result | {"items": items}, fields)


def _row_urls(
    call: Call, items: Sequence[dict[str, Value]], base: str, fields: Sequence[RowField]
) -> list[str | None]:
    """All are checked before any is opened."""
    name = call.args["FIELD"]
    if items and name not in items[0]:
        raise call.args.misuse(f"the rows have no field {name[:40]}, only {', '.join(items[0])}")
    if taken := [field.name for field in fields if items and field.name in items[0]]:
        raise call.args.misuse(f"the rows already have a field {taken[0]}; choose another name")
    urls: list[str | None] = []
    for number, item in enumerate(items, 1):
        if not (value := item[name]):
            urls.append(None)
        elif isinstance(value, str) and _ADDRESS.match(value):
            urls.append(checked_url(as_plain_url(urljoin(base, value)), call.tab.sites))
        else:
            raise failed(f"Row {number}: {name} is not a web address", f"extract it as in {name}=a@href")
    if items and not any(urls):
        raise failed(f"No row has an address in {name}", f"extract it as in {name}=a@href")
    if None in urls:
        _advise(call, f"{urls.count(None)} of the {len(urls)} rows have no {name}, so their details are null")
    return urls


@asynccontextmanager
async def _spare_tab(call: Call) -> AsyncIterator[Tab]:
    """The list stays as it is. Like a tab that a link opens, this one gets its sessionStorage."""
    tabs, active = call.state.tabs, call.state.tabs.active
    origin, entries = await ask(call.tab.frame, "sessionEntries")
    tab = await tabs.open()
    tabs.active = active
    try:
        if entries:
            await tab.page.add_init_script(
                f"if (origin === {json.dumps(origin)} && !sessionStorage.length)"
                f" for (const [key, value] of {json.dumps(entries)}) sessionStorage.setItem(key, value)"
            )
        yield tab
    finally:
        with suppress(PlaywrightError):
            await tab.page.close()


async def _read_page(call: Call, perform: Perform, reader: RowReader, url: str) -> list[Value]:
    tab = reader.tab
    call.state.deadline.restart()
    if urldefrag(url).url == urldefrag(tab.page.url).url:
        await tab.page.goto("about:blank")  # Or the previous row's page would stay until a script redraws it.
    await perform("goto", url, tab=tab)
    call.state.deadline.restart()

    def filled(listing: ListView) -> list[bool]:
        return [bool(value) or not listing.scripted for row in listing.rows for value in row.values]

    listing = await reader.settled(lambda one: any(filled(one)), call.state.options.element_seconds)
    if not all(filled(listing)):
        listing = await reader.settled(lambda one: all(filled(one)), _LATE_FIELD_SECONDS)
    if is_sign_in_url(tab.page.url) and not is_sign_in_url(url):
        raise failed(f"{shown_url(url)} led to the sign-in page {shown_url(tab.page.url)}", "sign in first")
    values = listing.rows[0].values
    if not reader.any_status:
        view = await view_of(tab.frame, call.state.redactor.text)
        if view and (view.denies_itself if all(values) else view.lacks_record(values)):
            said = json.dumps(view.heading or view.title, ensure_ascii=False)
            raise failed(f"{shown_url(url)} is an error page: {said}", "--any-status reads the page anyway")
    if not any(values):
        request = call.state.pending.failed_since(tab.frame, 0)
        problem = describe_failure(request) if request else await data_failure(call, tab.frame)
        if problem and not reader.any_status:
            raise failed(f"{shown_url(url)} has none of the fields, and {problem}")
        _advise(call, f"{shown_url(url)} has none of the fields")
    return values


async def json_document(call: Call) -> str:
    """As the site wrote it, so that no number loses digits."""
    page = await ask(call.tab.frame, "jsonText")
    if "--any-status" not in call.args:
        refuse_error_page(page["status"], call.tab.frame.url)
    try:
        await asyncio.to_thread(json.loads, page["text"])
    except ValueError:
        raise failed(
            f"{shown_url(call.tab.frame.url)} is not a JSON document; its type is {page['type']}",
            "`text` shows what it is",
        ) from None
    return str(page["text"])
