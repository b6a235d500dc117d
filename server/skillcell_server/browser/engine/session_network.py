"""One run's network: what it may reach, and why something was stopped."""

import asyncio
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Protocol
from urllib.parse import urldefrag

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_server.browser.engine.options import NetworkRules
from skillcell_server.browser.network.egress import Egress
from skillcell_server.browser.network.interception import OnAnswer, Outgoing, PausedRequest, Send
from skillcell_server.browser.network.proxy import Accept, relay
from skillcell_server.browser.recording.recording import Playback
from skillcell_server.browser.recording.replay import ReplayServer
from skillcell_server.policy.site_rules import outside_sites
from skillcell_server.policy.sites import web_target

_MAX_WARNINGS = 20
_MAX_AWAITED_PAGES = 64


async def _nothing() -> None:
    pass


class WriteJudge(Protocol):
    async def page_requested(self, request: PausedRequest) -> None: ...

    async def judge_write(self, outgoing: Outgoing, request: PausedRequest, send: Send) -> None: ...

    async def judge_own(self, outgoing: Outgoing, *, by_fetch: bool) -> OnAnswer: ...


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
        self.after_script = False
        self.before_script: Callable[[], Awaitable[None]] = _nothing
        self.on_set_cookie: Callable[[str, str], None] = lambda _url, _header: None  # For `fetch`.
        self.blocked_hosts: list[str] = []  # Since the first script.
        self._is_intercepting = is_intercepting
        self._paused_writes = 0
        self._tunnels: dict[asyncio.Task[None], tuple[str, int]] = {}
        self.egress = egress
        self.is_stopped = False
        self.has_profile = False
        self.refusal: SkillcellError | None = None
        self.playback = Playback(rules.replay, self.warn) if rules.replay else None
        self._replay = ReplayServer(self.playback, self._not_recorded) if self.playback else None
        self._tell = warn
        self._warned: set[str] = set()
        self._told = 0
        self.redirects: deque[tuple[str, str]] = deque(maxlen=_MAX_AWAITED_PAGES)  # The latest, from and to.
        # Each tab's request that has not yet become a page. Only its failure is more than a warning.
        self._awaited: dict[str, str] = {}

    async def allows_page(self, request: PausedRequest) -> bool:
        tab, url, redirected = request.sender.tab, request.url, request.redirected
        if not self.rules.sites.covers(url):
            self.refusal = outside_sites(url, self.rules.sites)
            return False
        if len(self._awaited) >= _MAX_AWAITED_PAGES:
            del self._awaited[next(iter(self._awaited))]
        if redirected and tab in self._awaited:
            self.redirects.append((self._awaited[tab], url))
        self._awaited[tab] = url
        if self.guard:
            await self.guard.page_requested(request)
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
        if elsewhere := [task for task, target in self._tunnels.items() if self._is_out_of_reach(*target)]:
            for task in elsewhere:
                task.cancel()
            await asyncio.wait(elsewhere)

    def page_arrived(self, url: str) -> None:
        address = urldefrag(url).url
        self._stop_awaiting(lambda awaited: awaited == address)

    async def tunnel(self, name: str, port: int, client: socket.socket, accept: Accept) -> None:
        if self._is_out_of_reach(name, port):
            self._blocked_after_script(join_host(name, None if port in (80, 443) else port))
            return
        task = asyncio.create_task(self._connect_through(name, port, client, accept))
        self._tunnels[task] = (name, port)
        try:
            await task
        finally:
            del self._tunnels[task]

    def _is_out_of_reach(self, name: str, port: int) -> bool:
        reachable = (self.rules.sites, self.rules.guard.resources)
        return (
            self.is_guarded and self.after_script and not any(s.covers_target(name, port) for s in reachable)
        )

    def _blocked_after_script(self, host: str) -> None:
        if host not in self.blocked_hosts and len(self.blocked_hosts) < _MAX_WARNINGS:
            self.blocked_hosts.append(host)
            self._tell(
                f"{host} was blocked: after a script, the browser reaches only `host` and `resources`. "
                "If the page needs it, add it to `resources:` in SKILL.md"
            )

    async def _may_send(self) -> bool:
        """Bytes that come while a write is paused may be that write, let go as the connection dropped."""
        may_send = not (self.is_guarded and self._paused_writes) or await self._is_intercepting()
        if self.is_stopped:  # Until the cut. Closing now would lose the answers on this connection.
            await asyncio.Event().wait()
        return may_send

    async def _connect_through(self, name: str, port: int, client: socket.socket, accept: Accept) -> None:
        if self.rules.strict and not self.rules.sites.covers_target(name, port):
            self.warn(f"`network: strict` blocked {join_host(name, port)}, which is not in `host`")
        elif self._replay:
            await accept()
            await self._replay.serve(client)
        elif site := await self._connect(name, port):
            with site:
                await accept()
                await relay(client, site, self._may_send)

    def warn(self, message: str) -> None:
        """Each once, and only so many: a page chooses how many it causes."""
        if message in self._warned or self._told > _MAX_WARNINGS:
            return
        self._warned.add(message)
        self._told += 1
        self._tell(message if self._told <= _MAX_WARNINGS else "further network warnings are left out")

    async def _connect(self, name: str, port: int) -> socket.socket | None:
        try:
            return await self.egress.connect(name, port)
        except SkillcellError as error:
            warning = f"a sub-resource was blocked: {error.message}"
            if self._stop_awaiting(lambda awaited: web_target(awaited) == (name, port)):
                self.refusal = error
                self._warned.add(warning)  # The browser's spare connections fail too.
            elif error.reason is Reason.ADDRESS_NOT_ALLOWED:
                self.warn(warning)
            return None

    def _not_recorded(self, url: str, error: SkillcellError) -> bool:
        if self._stop_awaiting(lambda awaited: awaited == url):
            self.refusal = error
            return True
        if not url.endswith("/favicon.ico"):
            self.warn(f"a sub-resource is missing: {error.message}")
        return False

    def _stop_awaiting(self, matches: Callable[[str], bool]) -> bool:
        tabs = [tab for tab, awaited in self._awaited.items() if matches(awaited)]
        for tab in tabs:
            del self._awaited[tab]
        return bool(tabs)
