"""Recording a context's traffic. Playwright's own recorder can be read only once its context has closed."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from playwright.async_api import Download, Error, Page, Request, Response

from skillcell_server.browser.recording.durable_bodies import keep_bodies
from skillcell_server.browser.recording.event_streams import EventStreams
from skillcell_server.browser.recording.har_writer import write_har
from skillcell_server.browser.recording.recording import REDIRECTS, Exchange
from skillcell_server.browser.recording.redaction import CREDENTIAL_HEADER, HarRedactor
from skillcell_server.policy.sites import shown_url
from skillcell_server.secrets.credentials import Credentials

MAX_BODY_BYTES = 32 * 2**20
MAX_TOTAL_BYTES = 64 * 2**20  # As base64, this still fits the limit on files that a run is given.
MAX_REQUESTS = 10_000
_MOST_SET_ASIDE = 1000
_READ_SECONDS = 10


@dataclass
class _PendingEntry:
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    exchange: Exchange | None = None
    events: bytearray | None = None  # Of a stream, as they come.
    is_page: bool = False  # Of the tab that a person has.
    as_get: bool = False

    def so_far(self) -> Exchange | None:
        if self.exchange and self.as_get:
            return replace(self.exchange, method="GET", sent_type="", sent=None)
        if self.exchange is None or self.events is None:
            return self.exchange
        return replace(self.exchange, body=bytes(self.events))


class Recorder:
    def __init__(
        self, cookies: Callable[[], Awaitable[Iterable[Mapping[str, Any]]]], warn: Callable[[str], None]
    ) -> None:
        self._cookies = cookies
        self._warn = warn
        self._entries: list[_PendingEntry] = []  # In the order of asking.
        self._open: dict[Request, _PendingEntry] = {}
        self._reads: set[asyncio.Task[None]] = set()
        self._credentials = Credentials()
        self._unread: dict[str, Exchange] = {}  # Heads of navigations, any of which may turn into a download.
        self._bytes = 0
        self._aside: list[_PendingEntry] = []
        self._persons_tab: Page | None = None
        self._streams = EventStreams(self._has_room)

    async def start(self, first_tab: Page) -> None:
        """Follows its browser context. A session with no browser only calls `add`."""
        context = first_tab.context
        context.on("request", self._asked)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)
        context.on("page", self._keep_bodies)
        await self._keep_bodies(first_tab)

    def note_sent(self, headers: Mapping[str, str]) -> None:
        """Also of a request that is not recorded, since an earlier page may hold its token."""
        for name, value in headers.items():
            if CREDENTIAL_HEADER.search(name):
                self._credentials.add(value.rpartition(" ")[2])

    def note_cookies(self, cookies: Iterable[Mapping[str, Any]]) -> None:
        for cookie in cookies:
            if cookie.get("httpOnly"):
                self._credentials.add(cookie["value"])

    def note_set_cookie(self, header: str) -> None:
        self._credentials.add_set_cookie(header)

    def add(self, exchange: Exchange) -> None:
        self._read(self._note_cookies())
        if self._has_room(exchange.url, len(exchange.body)):
            self._entries.append(_PendingEntry(exchange=exchange))

    def set_aside(self, tab: Page) -> None:
        """A person has this tab. What is sent from now on is left out, unless `keep_last_page` takes it."""
        self._persons_tab = tab

    def drop_set_aside(self) -> None:
        """The person types, and a page may send each key."""
        self._aside = []

    def keep_last_page(self, ending_url: str) -> None:
        """The page that the person came to, without the form that led there, and a redirect to it."""
        shown = [
            (index, answer.url)
            for index, entry in enumerate(self._aside)
            if entry.is_page and (answer := entry.exchange) and answer.status not in (*REDIRECTS, 204, 205)
        ]
        ending, kept = Exchange("GET", ending_url, 204, "No Content", (), b""), []
        if shown:
            index, url = shown[-1]
            ending = replace(ending, status=303, status_text="See Other", headers=(("location", url),))
            kept = self._aside[index:]
            kept[0].as_get = True
        self._entries += [*kept, _PendingEntry(exchange=ending)]

    def end_setting_aside(self) -> None:
        self._aside, self._persons_tab = [], None

    async def har(self, redact: Callable[[str], str]) -> bytes:
        if self._reads:
            await asyncio.wait(self._reads, timeout=_READ_SECONDS)
        await self._note_cookies()
        redactor = await asyncio.to_thread(HarRedactor, redact, self._credentials.all())
        answered = [(entry.started, exchange) for entry in self._entries if (exchange := entry.so_far())]
        return await asyncio.to_thread(write_har, ((when, redactor.clean(each)) for when, each in answered))

    async def _note_cookies(self) -> None:
        with suppress(Error):  # What was recorded is still worth having when the browser has died.
            self.note_cookies(await self._cookies())

    async def _note_set_cookies(self, response: Response) -> None:
        """A cookie that is replaced later is not among the context's at the end."""
        with suppress(Error):
            for header in await response.header_values("set-cookie"):
                self.note_set_cookie(header)

    async def _keep_bodies(self, page: Page) -> None:
        with suppress(Error):
            session = await page.context.new_cdp_session(page)
            self._streams.watch(session)
            await keep_bodies(page, session, MAX_TOTAL_BYTES, MAX_BODY_BYTES)

    def _asked(self, request: Request) -> None:
        if not self._entries:  # A profile's cookies, before any answer replaces them.
            self._read(self._note_cookies())
        if request.url.startswith("http") and self._has_room(request.url, 0):
            self._open[request] = entry = _PendingEntry()
            if tab := self._persons_tab:
                with suppress(Error):  # A pop-up's first request has no frame.
                    entry.is_page = request.is_navigation_request() and request.frame is tab.main_frame
                self._aside = [*self._aside[-_MOST_SET_ASIDE:], entry]
            else:
                self._entries.append(entry)
        self.note_sent(request.headers)

    def _answered(self, response: Response) -> None:
        self._read(self._note_set_cookies(response))
        request = response.request
        sent = request.post_data_buffer
        if (entry := self._open.get(request)) and self._has_room(request.url, len(sent or b"")):
            entry.exchange = Exchange(
                request.method,
                request.url,
                response.status,
                response.status_text,
                tuple(response.headers.items()),
                b"",
                request.headers.get("content-type", ""),
                sent,
            )
            if request.is_navigation_request():
                self._unread[request.url] = entry.exchange
            elif request.resource_type == "eventsource":
                entry.exchange = replace(entry.exchange, stays_open=response.status == 200)
                entry.events = self._streams.events_of(request.url)

    def _ended(self, request: Request) -> None:
        entry = self._open.pop(request, None)
        if entry and entry.exchange and entry.events is not None:
            entry.exchange = replace(entry.exchange, stays_open=bool(request.failure))
        elif entry and entry.exchange and entry.exchange.status not in REDIRECTS:
            self._read(self._read_body(request, entry, entry.exchange))

    def keep_download(self, download: Download, redirects: list[tuple[str, str]]) -> asyncio.Task[None]:
        """A file that a page saves has no body among the network's events, and often no request."""
        return self._read(asyncio.sleep(0) if self._persons_tab else self._read_download(download, redirects))

    def _read(self, reading: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(reading)
        self._reads.add(task)
        task.add_done_callback(self._reads.discard)
        return task

    async def _read_download(self, download: Download, redirects: list[tuple[str, str]]) -> None:
        url = download.url
        if (head := self._unread.pop(url, None)) is None:
            named = f"attachment; filename*=UTF-8''{quote(download.suggested_filename)}"
            head = Exchange("GET", url, 200, "OK", (("content-disposition", named),), b"")
            for source, target in reversed(redirects):
                if target == url:
                    self.add(Exchange("GET", source, 302, "Found", (("location", target),), b""))
                    url = source
        try:
            with tempfile.TemporaryDirectory() as folder:
                await asyncio.wait_for(download.save_as(file := Path(folder, "download")), _READ_SECONDS)
                if self._has_room(head.url, file.stat().st_size):
                    self._entries.append(_PendingEntry(exchange=replace(head, body=file.read_bytes())))
        except (Error, OSError):
            self._warn(f"the recording lacks {shown_url(head.url)}: its download did not finish")

    async def _read_body(self, request: Request, entry: _PendingEntry, head: Exchange) -> None:
        if head.method == "HEAD" or head.status in (204, 205, 304) or head.header("content-length") == "0":
            return
        try:
            response = await request.response()
            body = await response.body() if response else b""
        except Error:
            # An empty answer would replay as if it were the truth; a missing one is reported.
            entry.exchange = None
            if not request.failure:
                self._warn(f"the recording lacks {shown_url(head.url)}: the browser did not keep it")
            return
        entry.exchange = replace(head, body=body) if self._has_room(head.url, len(body)) else None

    def _has_room(self, url: str, size: int) -> bool:
        if len(self._entries) >= MAX_REQUESTS or self._bytes + size > MAX_TOTAL_BYTES:
            limits = f"{MAX_REQUESTS:,} requests or {MAX_TOTAL_BYTES // 2**20} MiB"
            self._warn(f"the recording lacks {shown_url(url)}: it has reached its limit of {limits}")
            return False
        self._bytes += size
        return True
