"""No request for a page, and no write, leaves the browser until its context has agreed.

This sits on the browser's own CDP connection. Page-level interception misses pop-ups and workers, and
Playwright's `route` misses redirects.
"""

import asyncio
import base64
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol
from urllib.parse import urljoin

from playwright.async_api import BrowserContext, CDPSession, Error

from skillcell_server.browser.network.senders import Sender, Senders
from skillcell_server.policy.write import Write, read_write

log = logging.getLogger(__name__)

# Downloads count as documents, and the scripts of service workers as "Other". No other type has a body.
_TYPES = ("Document", "XHR", "Fetch", "Ping", "CSPViolationReport", "Other")
# An image or a script can still name a method in its query, in letters or in their escapes.
_OVERRIDES = ("ethod", "ETHOD", "%4", "%5", "%6", "%7")
PAUSED_REQUESTS = [{"resourceType": kind} for kind in _TYPES] + [
    {"urlPattern": f"*\\?*{x}*"} for x in _OVERRIDES
]
_LARGE_BODY_BYTES = 100_000
_MAX_AWAITED_ANSWERS = 1000

OnAnswer = Callable[[int, str], None]
"""Gets the status, or 0 if the request failed, and where a redirect leads."""
Send = Callable[[OnAnswer | None], Awaitable[bool]]
"""Lets a paused request go. False if the page has given it up."""


@dataclass(frozen=True)
class Outgoing:
    write: Write
    content_type: str
    body_known: bool = True
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # Their names are in lower case.


@dataclass(frozen=True)
class PausedRequest:
    sender: Sender
    method: str
    url: str
    kind: str  # Chromium's resource type.
    origin: str  # The Origin header.
    network_id: str  # The same for every hop of a redirect.
    redirected: bool

    @property
    def is_page(self) -> bool:
        return self.kind == "Document" and self.sender.is_tab


class ContextJudge(Protocol):
    @property
    def is_guarded(self) -> bool: ...

    async def allows_page(self, request: PausedRequest) -> bool: ...

    async def judge_write(self, outgoing: Outgoing, request: PausedRequest, send: Send) -> None:
        """The write is blocked unless this calls `send`."""


class Interception:
    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._senders = Senders(session)
        self._judges: dict[str, ContextJudge] = {}  # By browser context.
        self._awaited: dict[str, OnAnswer] = {}  # By request.
        self._untied = 0

    async def enforce(self) -> None:
        self._session.on("Fetch.requestPaused", self._paused)
        await self._session.send("Fetch.enable", {"patterns": PAUSED_REQUESTS})

    def watch(self, context: BrowserContext, context_id: str, first_tab: str, judge: ContextJudge) -> None:
        self._judges[context_id] = judge
        self._senders.add(context, context_id, first_tab)

    def forget(self, context_id: str) -> None:
        self._judges.pop(context_id, None)
        self._senders.remove(context_id)

    async def is_connected(self) -> bool:
        """Chromium lets all paused requests go when this connection ends."""
        try:
            await self._session.send("Browser.getVersion")
        except Error:
            return False
        return True

    async def _paused(self, event: dict[str, Any]) -> None:
        which, sent = {"requestId": event["requestId"]}, False

        async def send(on_answer: OnAnswer | None = None) -> bool:
            nonlocal sent
            sent = True
            if on_answer:
                if len(self._awaited) >= _MAX_AWAITED_ANSWERS:
                    del self._awaited[next(iter(self._awaited))]
                self._awaited[event["requestId"]] = on_answer
            try:
                await self._session.send(
                    "Fetch.continueRequest", which | {"interceptResponse": bool(on_answer)}
                )
            except Error:  # The page has given it up.
                self._awaited.pop(event["requestId"], None)
                return False
            return True

        try:
            if "responseStatusCode" in event or "responseErrorReason" in event:
                self._answered(event)
                await send()
            else:
                await self._decide(event, send)
        finally:
            if not sent:
                with suppress(Error):
                    # Unlike any other failure, "Aborted" leaves the tab on the page that it was on.
                    await self._session.send("Fetch.failRequest", which | {"errorReason": "Aborted"})

    async def _decide(self, event: dict[str, Any], send: Send) -> None:
        request, kind, frame = event["request"], event["resourceType"], event.get("frameId", "")
        headers = {name.lower(): value for name, value in request["headers"].items()}
        if "service-worker" in headers:
            return  # A service worker could make up its site's pages with no request for us to see.
        write = await _as_write(request, headers)
        if write is None and (kind != "Document" or await self._senders.is_inner_frame(frame)):
            await send(None)  # Like any sub-resource, it is left to the proxy.
            return
        sender = await self._senders.find(frame)
        if sender is None:
            # It comes from a frame that has just gone, which may be a guarded session's. A session that has
            # been forgotten is no risk, since its proxy was cut first.
            if write and kind != "Document" and not any(one.is_guarded for one in self._judges.values()):
                await send(None)
            elif write:
                self._log_untied(write.write)
            return
        paused = PausedRequest(
            sender,
            request["method"],
            request["url"],
            kind,
            headers.get("origin", ""),
            event.get("networkId", ""),
            "redirectedRequestId" in event,
        )
        judge = self._judges.get(sender.context_id)
        if judge and (not paused.is_page or await judge.allows_page(paused)):
            await (judge.judge_write(write, paused, send) if write else send(None))

    def _log_untied(self, write: Write) -> None:
        self._untied += 1
        if self._untied.bit_count() == 1:  # Ever more rarely: a page chooses how many there are.
            host = write.target[0] if write.target else "?"
            log.warning("Dropped a write to %s, whose frame had gone (%d so far)", host, self._untied)

    def _answered(self, event: dict[str, Any]) -> None:
        if on_answer := self._awaited.pop(event["requestId"], None):
            status, redirect = event.get("responseStatusCode", 0), ""
            for header in event.get("responseHeaders", ()):
                if header["name"].lower() == "location" and 300 <= status < 400:
                    with suppress(ValueError):
                        redirect = urljoin(event["request"]["url"], header["value"])
            on_answer(status, redirect)


async def _as_write(request: dict[str, Any], headers: Mapping[str, str]) -> Outgoing | None:
    parts = request.get("postDataEntries", ())
    body: bytes | None = b"".join(base64.b64decode(part.get("bytes", "")) for part in parts)
    if request.get("hasPostData") and not (parts and all("bytes" in part for part in parts)):
        body = None  # A stream.
    read = partial(read_write, request["method"], request["url"], request["headers"], body)
    write = await asyncio.to_thread(read) if len(body or b"") > _LARGE_BODY_BYTES else read()
    return Outgoing(write, headers.get("content-type", ""), body is not None, headers) if write else None
