"""One session's network: which pages it may open, and which hosts it may connect to."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol

from skillcell.company_network import UpstreamProxy
from skillcell.errors import SkillcellError
from skillcell.hosts import join_host
from skillcell_server.browser.engine.network_reports import NetworkReports
from skillcell_server.browser.engine.options import NetworkRules
from skillcell_server.browser.network.egress import Egress
from skillcell_server.browser.network.interception import OnAnswer, Outgoing, PausedRequest, Send
from skillcell_server.browser.network.proxy import relay
from skillcell_server.browser.network.socks import Accept
from skillcell_server.browser.network.upstream import UpstreamPassage
from skillcell_server.browser.recording.recording import Playback
from skillcell_server.browser.recording.replay import ReplayServer
from skillcell_server.policy.site_errors import outside_sites
from skillcell_server.policy.site_rules import may_connect


async def _nothing() -> None:
    pass


class WriteJudge(Protocol):
    async def page_requested(self, request: PausedRequest) -> None: ...

    async def judge_write(self, outgoing: Outgoing, request: PausedRequest, send: Send) -> None: ...

    async def judge_own(self, outgoing: Outgoing, *, by_fetch: bool) -> OnAnswer: ...


class Pace(Protocol):
    async def before(self, url: str) -> None:
        """Waits for the site's turn, or raises."""

    def answered(self, method: str, url: str, status: int, retry_after: str) -> bool:
        """True if the site refused the request for now, and a read is worth another try."""


class SessionNetwork:
    def __init__(
        self,
        rules: NetworkRules,
        egress: Egress,
        warn: Callable[[str], None],
        is_intercepting: Callable[[], Awaitable[bool]],
    ) -> None:
        self.rules = rules
        self.is_guarded = rules.guard.guarded
        self.guard: WriteJudge | None = None  # A session sets it. A sign-in's context has none.
        self.pace: Pace | None = None  # A batch sets it, for pages and for `fetch`.
        self.after_script = False
        self.before_script: Callable[[], Awaitable[None]] = _nothing
        self.on_set_cookie: Callable[[str, str], None] = lambda _url, _header: None  # For `fetch`.
        self._is_intercepting = is_intercepting
        self._paused_writes = 0
        self._tunnels: dict[asyncio.Task[None], tuple[str, int]] = {}
        self.egress = egress
        self.is_stopped = False
        self.has_profile = False
        self.reports = reports = NetworkReports(warn)
        self.playback = Playback(rules.replay, reports.warn) if rules.replay else None
        self._replay = ReplayServer(self.playback, reports.not_recorded) if self.playback else None

    async def allows_page(self, request: PausedRequest) -> bool:
        if not self.rules.sites.covers(request.url):
            self.reports.refusal = outside_sites(request.url, self.rules.sites)
            return False
        self.reports.page_requested(request.sender.tab, request.url, redirected=request.redirected)
        if self.guard:
            await self.guard.page_requested(request)
        try:
            if self.pace:
                await self.pace.before(request.url)
        except SkillcellError as refusal:
            self.reports.refusal = refusal
            return False
        return True

    async def judge_write(self, outgoing: Outgoing, request: PausedRequest, send: Send) -> None:
        self._paused_writes += 1
        try:
            if self.guard:
                await self.guard.judge_write(outgoing, request, send)
            elif not self.is_guarded:
                await send(None)
        finally:
            # Without its connection the browser has let the write go, so the proxy must stay wary.
            if not self.is_guarded or await self._is_intercepting():
                self._paused_writes -= 1

    async def judge_download(self, outgoing: Outgoing) -> OnAnswer:
        """A download is a write if its URL overrides the method."""
        return await self.guard.judge_own(outgoing, by_fetch=False) if self.guard else lambda *_: None

    async def begin_script(self) -> None:
        """From here on a guarded session reaches only its hosts and resources."""
        if self.after_script:
            return
        await self.before_script()
        self.after_script = True
        if elsewhere := {task: to for task, to in self._tunnels.items() if self.is_out_of_reach(*to)}:
            self.reports.cut_by_script(elsewhere.values())
            for task in elsewhere:
                task.cancel()
            await asyncio.wait(elsewhere)

    async def tunnel(self, name: str, port: int, client: socket.socket, accept: Accept) -> None:
        if self.is_out_of_reach(name, port):
            self.reports.blocked_after_script(name, port)
            return
        task = asyncio.create_task(self._connect_through(name, port, client, accept))
        self._tunnels[task] = (name, port)
        try:
            await task
        finally:
            del self._tunnels[task]

    def is_out_of_reach(self, name: str, port: int) -> bool:
        return self.after_script and not self.rules.guard.may_connect_after_script(name, port)

    async def _may_send(self) -> bool:
        """Bytes that come while a write is paused may be that write, let go as the connection dropped."""
        may_send = not (self.is_guarded and self._paused_writes) or await self._is_intercepting()
        if self.is_stopped:  # Until the cut. Closing now would lose the answers on this connection.
            await asyncio.Event().wait()
        return may_send

    async def _connect_through(self, name: str, port: int, client: socket.socket, accept: Accept) -> None:
        if not may_connect(name, port, self.rules.sites, strict=self.rules.strict):
            self.reports.warn(f"`network: strict` blocked {join_host(name, port)}, which is not in `host`")
        elif self._replay:
            await accept()
            await self._replay.serve(client)
        elif upstream := self.egress.upstream_for(name, port):
            await self._pass_upstream(upstream, name, port, client, accept)
        elif site := await self._connect(name, port):
            with site:
                await accept()
                await relay(client, site, self._may_send)

    async def _pass_upstream(
        self, upstream: UpstreamProxy, name: str, port: int, client: socket.socket, accept: Accept
    ) -> None:
        connect = partial(self.egress.connect_upstream, upstream, join_host(name, port))
        try:
            await self.egress.require_allowed_upstream(name, port)
            await accept()
            await UpstreamPassage(upstream, name, port, self._may_send).carry(client, connect)
        except SkillcellError as error:
            self.reports.connection_failed(name, port, error)

    async def _connect(self, name: str, port: int) -> socket.socket | None:
        try:
            return await self.egress.connect(name, port)
        except SkillcellError as error:
            self.reports.connection_failed(name, port, error)
            return None
