"""Whether the request from which a page draws its rows was turned down, whatever the page makes of that."""

import asyncio
import json
from contextlib import suppress
from urllib.parse import unquote_plus

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.outcomes.page_patterns import page_segments
from skillcell_server.browser.outcomes.page_view import NOTHING_FOUND
from skillcell_server.browser.outcomes.seen_writes import json_or_none, reports_failure
from skillcell_server.browser.page.pending_requests import DataRequest
from skillcell_server.browser.page.rows import describe_failure
from skillcell_server.policy.sites import shown_url

_BODY_SECONDS = 3
_LONGEST_BODY = 100_000


async def data_failure(call: Call, frame: Frame, since: float = 0, *, may_be_absent: bool = False) -> str:
    """Of the page's last request for data, and those for what was asked. Empty if all went well.

    With `may_be_absent`, an answer that says "not found" is no failure.
    """
    ended = call.state.pending.answered_since(frame, since)
    for request in (*ended[-1:], *_with_typed_text(call, ended)[-1:], *_named_as_page(frame, ended)[-1:]):
        if problem := await _problem(call, request, may_be_absent):
            return problem
    return ""


async def stale_rows(call: Call, frame: Frame) -> str:
    """Why the rows are still those from before the latest action, if its request failed."""
    action = call.state.action
    ended = call.state.pending.answered_since(frame, action.began, loaded_before=action.began)
    if searches := _with_typed_text(call, ended):
        return await _problem(call, searches[-1], may_be_absent=False)
    # A page may ask for much that it can do without, so only an outage of all of it counts.
    is_down = ended and all(one.status == 429 or (one.status or 0) >= 500 for one in ended)
    return describe_failure(ended[-1]) if is_down else ""


def missing_record(call: Call, frame: Frame) -> str:
    """A page at /orders/7 is an empty frame if every request for 7 failed."""
    named = _named_as_page(frame, call.state.pending.answered_since(frame, 0))
    return describe_failure(named[-1]) if named and all((one.status or 0) >= 400 for one in named) else ""


def _with_typed_text(call: Call, requests: list[DataRequest]) -> list[DataRequest]:
    def sent(request: DataRequest) -> str:
        body = (request.response and request.response.request.post_data_buffer) or b""
        body = body if len(body) < _LONGEST_BODY else b""
        text = f"{request.url.partition('?')[2]} {body.decode(errors='replace')}"
        # Redacted first, or a script could try out guesses at a secret.
        return unquote_plus(call.state.redactor.text(text)).casefold()

    typed = call.state.action.typed
    return [one for one in requests if typed and len(typed[-1]) > 1 and typed[-1].casefold() in sent(one)]


def _named_as_page(frame: Frame, requests: list[DataRequest]) -> list[DataRequest]:
    name = page_segments(frame.url)[-1:]
    return [one for one in requests if name and page_segments(one.url)[-1:] == name]


async def _problem(call: Call, request: DataRequest, may_be_absent: bool) -> str:
    if request.status == 0 or (request.status or 0) >= 400:
        return "" if may_be_absent and request.status == 404 else describe_failure(request)
    if not request.response or "json" not in request.response.headers.get("content-type", ""):
        return ""
    with suppress(PlaywrightError, TimeoutError):
        body = await asyncio.wait_for(request.response.body(), _BODY_SECONDS)
        answer = json_or_none(call.state.redactor.data(body)) if len(body) < _LONGEST_BODY else None
        said = json.dumps(answer, ensure_ascii=False)
        if reports_failure(answer) and not (may_be_absent and NOTHING_FOUND.search(said)):
            return f"the page's request to {shown_url(request.endpoint)} was answered {said[:300]}"
    return ""
