"""What every session holds, with a browser or without: cookies, network rules, HTTP and a recording."""

import asyncio
from collections.abc import Callable, Mapping

from skillcell import __version__
from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.cookie_stores import CookieStore, MemoryCookies
from skillcell_server.browser.engine.fetch import Fetched, Fetcher, FetchRequest, JudgeWrite
from skillcell_server.browser.engine.options import NetworkRules
from skillcell_server.browser.engine.session_network import SessionNetwork
from skillcell_server.browser.network.egress import Egress
from skillcell_server.browser.recording.recorder import Recorder
from skillcell_server.policy.bot_walls import wall_in

_USER_AGENT = f"Mozilla/5.0 (compatible; skillcell/{__version__})"


class WebContext:
    def __init__(
        self, jar: CookieStore, network: SessionNetwork, identity: Mapping[str, str], lost: asyncio.Event
    ) -> None:
        """`identity` holds the headers that say who asks, such as the user agent."""
        self.jar, self.network = jar, network
        self.sites = network.rules.sites
        self.lost = lost  # Set when its browser dies.
        self._released = False
        self._recorder = Recorder(jar.cookies, network.reports.warn) if network.rules.record else None
        self._fetcher = Fetcher(jar, network, self._recorder, identity)

    @property
    def recorder(self) -> Recorder | None:
        return self._recorder

    def take_refusal(self) -> SkillcellError | None:
        """Why a page or a download was just stopped, once."""
        refusal, self.network.reports.refusal = self.network.reports.refusal, None
        return refusal

    async def fetch(self, url: str, max_bytes: int, headers: Mapping[str, str] | None = None) -> Fetched:
        """GET with the context's cookies, under its rules, replay and recording."""
        lowered = {name.lower(): value for name, value in (headers or {}).items()}
        return await self.send(FetchRequest(url, headers=lowered), max_bytes, self.network.judge_download)

    async def send(self, request: FetchRequest, max_bytes: int, judge: JudgeWrite) -> Fetched:
        if self._released:
            raise SkillcellError(Reason.CANCELLED, "The run has ended")
        fetched = await self._fetcher.send(request, max_bytes, judge)
        headers = {name.lower(): value for name, value in fetched.headers}
        if wall := wall_in(fetched.status, headers, fetched.body):
            raise wall.error(fetched.url, in_page=False)
        return fetched

    async def recording(self, redact: Callable[[str], str]) -> bytes:
        """A HAR file of all so far, without cookies or credentials. `redact` removes the run's secrets."""
        if self._recorder is None:
            raise SkillcellError(Reason.BAD_USAGE, "This run was not recorded", "run it with --record FILE")
        return await self._recorder.har(redact)

    def stop_sending(self) -> None:
        """For a revoke. An answer that is on its way may carry a sign-in's new token, so it still arrives."""
        self.network.is_stopped = True

    def release(self) -> None:
        self._released = True
        self._fetcher.close()


class PlainContext(WebContext):
    """For `browser: false`. Its cookies are in memory, and its only requests are the server's own."""

    jar: MemoryCookies

    def __init__(self, rules: NetworkRules, egress: Egress, locale: str, warn: Callable[[str], None]) -> None:
        network = SessionNetwork(rules, egress, warn, _has_no_interception)
        identity = {"user-agent": _USER_AGENT, "accept-language": locale}
        super().__init__(MemoryCookies(), network, identity, asyncio.Event())


async def _has_no_interception() -> bool:
    return False
