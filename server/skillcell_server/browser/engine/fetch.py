"""HTTP that the server sends for a session: `fetch` and `download`.

Playwright's own client would hold any body, however large, in the driver that all runs share.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import urljoin

import aiohttp
from yarl import URL

from skillcell.errors import CHECK_BEFORE_REPEATING, Reason, SkillcellError
from skillcell.fetched.urls import path_and_query
from skillcell_server.browser.engine.connections import Connections
from skillcell_server.browser.engine.cookie_stores import CookieStore
from skillcell_server.browser.engine.session_network import SessionNetwork
from skillcell_server.browser.network.client_certificates import AFTER_A_HANG_UP, certificate_wanted
from skillcell_server.browser.network.connection_errors import unreachable
from skillcell_server.browser.network.interception import OnAnswer, Outgoing
from skillcell_server.browser.recording.recorder import Recorder
from skillcell_server.browser.recording.recording import REDIRECTS, Exchange, Fields
from skillcell_server.policy.cookies import cookie_from
from skillcell_server.policy.fetch_rules import after_redirect
from skillcell_server.policy.site_errors import outside_sites
from skillcell_server.policy.sites import shown_url, web_target
from skillcell_server.policy.write import read_write

_MAX_REDIRECTS = 20
_HANG_UPS = (aiohttp.ClientOSError, aiohttp.ClientConnectionResetError, aiohttp.ServerDisconnectedError)
_LARGE_REQUEST_BYTES = 10_000  # Below this, handing it to a thread costs more than reading it.
_LAST_ANSWER_SECONDS = 8  # Within the time that a revoke waits.


JudgeWrite = Callable[[Outgoing], Awaitable[OnAnswer]]
"""Raises unless the write may go."""


@dataclass(frozen=True)
class FetchRequest:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)  # Their names are in lower case.
    body: bytes = b""


@dataclass(frozen=True)
class Fetched:
    status: int
    status_text: str
    content_type: str
    body: bytes
    url: str = ""  # After any redirects.
    headers: Fields = ()


class Fetcher:
    def __init__(
        self,
        jar: CookieStore,
        network: SessionNetwork,
        recorder: Recorder | None,
        browser_headers: Mapping[str, str],
    ) -> None:
        self._jar, self._network, self._recorder = jar, network, recorder
        self._browser_headers = browser_headers
        self._connections = Connections(network.egress)

    def close(self) -> None:
        self._connections.close()

    async def send(self, request: FetchRequest, max_bytes: int, judge: JudgeWrite) -> Fetched:
        """Each hop of a redirect is checked and judged anew."""
        for _ in range(_MAX_REDIRECTS):
            url = self._checked(request.url)
            if pace := self._network.pace:
                await pace.before(str(url))
            read = partial(read_write, request.method, str(url), request.headers, request.body)
            is_large = len(request.body) + len(request.url) > _LARGE_REQUEST_BYTES
            write = await asyncio.to_thread(read) if is_large else read()
            outgoing = write and Outgoing(write, request.headers.get("content-type", ""))
            on_answer, status, location = await judge(outgoing) if outgoing else None, 0, ""
            try:
                exchange = await self._hop(request, url, max_bytes, is_write=write is not None)
                status, location = exchange.status, _location(exchange)
            finally:
                if on_answer:
                    on_answer(status, location)
            refused = pace and pace.answered(request.method, str(url), status, exchange.header("retry-after"))
            if refused and not write:
                continue
            if self._recorder:
                self._recorder.add(exchange)
            if not location:
                content_type, final = exchange.header("content-type"), str(url.with_user(None))
                return Fetched(
                    status, exchange.status_text, content_type, exchange.body, final, exchange.headers
                )
            same_origin = self._checked(location).origin() == url.origin()
            request = FetchRequest(
                location,
                *after_redirect(
                    status, request.method, request.headers, request.body, same_origin=same_origin
                ),
            )
        raise unreachable(shown_url(request.url), f"it redirects more than {_MAX_REDIRECTS} times")

    def _checked(self, url: str) -> URL:
        sites, target = self._network.rules.sites, web_target(url)
        if target is None or not sites.covers_target(*target):
            raise outside_sites(url, sites)
        try:
            # The host that was checked is the one to call, whatever another parser makes of the text.
            site = URL(url).with_host(target[0]).with_port(target[1])
            # yarl would undo escapes such as %2F, and a site that signs or routes by them would differ.
            path, query = path_and_query(url)
            return URL.build(
                scheme=site.scheme, authority=site.raw_authority, path=path, query_string=query, encoded=True
            )
        except ValueError as error:
            raise SkillcellError(Reason.BAD_USAGE, f"Invalid URL {shown_url(url)}: {error}") from None

    async def _hop(self, request: FetchRequest, url: URL, max_bytes: int, *, is_write: bool) -> Exchange:
        sent_type = request.headers.get("content-type", "")
        if self._network.playback:
            exchange = self._network.playback.answer(request.method, str(url), sent_type, request.body)
            _require_within(len(exchange.body), max_bytes, str(url))
            return exchange
        client = await self._connections.client_for(url, is_write=is_write)
        try:
            exchange = await self._download(request, url, client, max_bytes)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            if unsent := self._connections.failure_before_sending(url, error):
                raise unsent from None
            cause = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
            if wanted := certificate_wanted(cause, shown_url(str(url))):
                raise wanted from None
            if url.scheme == "https" and type(error) in _HANG_UPS:
                cause += AFTER_A_HANG_UP
            failure = unreachable(shown_url(str(url)), cause or "it stopped answering")
            if request.method != "GET" and not isinstance(error, aiohttp.ClientConnectorError):
                failure = SkillcellError(failure.reason, failure.message, CHECK_BEFORE_REPEATING)
            raise failure from None
        return replace(exchange, sent_type=sent_type, sent=request.body) if request.body else exchange

    async def _download(
        self, request: FetchRequest, url: URL, client: aiohttp.ClientSession, max_bytes: int
    ) -> Exchange:
        sent = {**self._browser_headers, **request.headers}
        cookies = await self._jar.cookies(str(url))
        if self._recorder:
            self._recorder.note_sent(sent)
            self._recorder.note_cookies(cookies)
        if cookies:
            sent["cookie"] = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)
        if self._network.is_stopped:
            raise SkillcellError(Reason.CANCELLED, "The session's network has been cut")
        has_left = asyncio.Event()
        asking = client.request(
            request.method,
            url,
            data=request.body or None,
            allow_redirects=False,
            trace_request_ctx=has_left,
            **self._connections.route(url, sent),
        )
        async with await self._answer(asking, has_left) as response:
            self._connections.check_answer(url, response)
            if request.method != "HEAD":
                _require_within(response.content_length or 0, max_bytes, str(url))
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                _require_within(len(body), max_bytes, str(url))
        content = self._connections.without_password(url, response.status, bytes(body))
        received = tuple((str(name), value) for name, value in response.headers.items())
        return Exchange(request.method, str(url), response.status, response.reason or "", received, content)

    async def _answer(
        self, asking: Awaitable[aiohttp.ClientResponse], has_left: asyncio.Event
    ) -> aiohttp.ClientResponse:
        """Its head may replace a sign-in's cookie, which is kept even if the body fails or the run ends."""

        async def read_head() -> aiohttp.ClientResponse:
            response = await asking
            for header in response.headers.getall("set-cookie", ()):
                if cookie := cookie_from(header, str(response.url), time.time()):
                    await self._jar.keep(cookie)
                self._network.on_set_cookie(str(response.url), header)
                if self._recorder:
                    self._recorder.note_set_cookie(header)
            return response

        reading = asyncio.create_task(read_head())
        try:
            return await asyncio.shield(reading)
        except asyncio.CancelledError:
            if has_left.is_set() and self._network.has_profile:
                await asyncio.wait([reading], timeout=_LAST_ANSWER_SECONDS)
            raise
        finally:
            reading.cancel()


def _location(exchange: Exchange) -> str:
    if exchange.status not in REDIRECTS or not exchange.header("location"):
        return ""
    try:
        return urljoin(exchange.url, exchange.header("location"))
    except ValueError:
        raise unreachable(shown_url(exchange.url), "it redirects to a malformed URL") from None


def _require_within(size: int, max_bytes: int, url: str) -> None:
    if size > max_bytes:
        raise SkillcellError(
            Reason.TOO_LARGE,
            f"{shown_url(url)} is larger than the limit of {max_bytes:,} bytes",
            "download a smaller file, or have the operator raise the limit",
        )
