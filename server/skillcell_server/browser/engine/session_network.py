"""One run's network: what it may reach, and why something was stopped."""

import socket
from collections import deque
from collections.abc import Callable
from urllib.parse import urldefrag

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_server.browser.engine.options import NetworkRules
from skillcell_server.browser.network.egress import Egress
from skillcell_server.browser.network.proxy import Accept, relay
from skillcell_server.browser.recording.recording import Playback
from skillcell_server.browser.recording.replay import ReplayServer
from skillcell_server.policy.site_rules import outside_sites
from skillcell_server.policy.sites import web_target

_MAX_WARNINGS = 20
_MAX_AWAITED_PAGES = 64


class SessionNetwork:
    def __init__(self, rules: NetworkRules, egress: Egress, warn: Callable[[str], None]) -> None:
        self.rules = rules
        self.egress = egress
        self.refusal: SkillcellError | None = None
        self.playback = Playback(rules.replay) if rules.replay else None
        self._replay = ReplayServer(self.playback, self._not_recorded) if self.playback else None
        self._tell = warn
        self._warned: set[str] = set()
        self._told = 0
        self.redirects: deque[tuple[str, str]] = deque(maxlen=_MAX_AWAITED_PAGES)  # The latest, from and to.
        # Each tab's request that has not yet become a page. Only its failure is more than a warning.
        self._awaited: dict[str, str] = {}

    def judge_page(self, tab: str, url: str, redirected: bool) -> bool:
        if not self.rules.sites.covers(url):
            self.refusal = outside_sites(url, self.rules.sites)
            return False
        if len(self._awaited) >= _MAX_AWAITED_PAGES:
            del self._awaited[next(iter(self._awaited))]
        if redirected and tab in self._awaited:
            self.redirects.append((self._awaited[tab], url))
        self._awaited[tab] = url
        return True

    def page_arrived(self, url: str) -> None:
        address = urldefrag(url).url
        self._stop_awaiting(lambda awaited: awaited == address)

    async def tunnel(self, name: str, port: int, client: socket.socket, accept: Accept) -> None:
        if self.rules.strict and not self.rules.sites.covers_target(name, port):
            self.warn(f"`network: strict` blocked {join_host(name, port)}, which is not in `host`")
        elif self._replay:
            await accept()
            await self._replay.serve(client)
        elif site := await self._connect(name, port):
            with site:
                await accept()
                await relay(client, site)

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
