"""A browser context with its guards, as one run holds it."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path

from playwright.async_api import BrowserContext, Download, Frame, Page

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.downloads import discard, finish_within_bounds
from skillcell_server.browser.engine.fetch import Fetched, Fetcher, FetchRequest, JudgeWrite
from skillcell_server.browser.engine.keyboard import Keyboard
from skillcell_server.browser.engine.page_memory import SessionMemory
from skillcell_server.browser.engine.page_scripts import script
from skillcell_server.browser.engine.session_network import SessionNetwork
from skillcell_server.browser.network.proxy import Proxy
from skillcell_server.browser.recording.recorder import Recorder
from skillcell_server.policy.site_errors import outside_sites
from skillcell_server.policy.sites import web_target

_NO_WEBSOCKET = (
    "The page's WebSocket was blocked, since a script could send anything over it. "
    "If the page needs it, add `- WS` to `writes:` in SKILL.md"
)


class BareContext:
    """A context that waits in the pool. Its proxy refuses everything."""

    def __init__(
        self,
        context: BrowserContext,
        page: Page,
        proxy: Proxy,
        context_id: str,
        tab_id: str,
        keyboard: Keyboard,
    ):
        self.keyboard = keyboard
        self.context, self.page, self.proxy = context, page, proxy
        self.context_id, self.tab_id = context_id, tab_id
        self.crashed = False
        page.on("crash", lambda _: setattr(self, "crashed", True))


class GuardedContext:
    def __init__(
        self,
        bare: BareContext,
        network: SessionNetwork,
        browser_headers: Mapping[str, str],
        lost: asyncio.Event,
        on_release: Callable[[], None],
        work_dir: Path,
        memory: SessionMemory,
    ) -> None:
        self.context = bare.context
        self.page = bare.page  # The first tab.
        self.keyboard, self.memory = bare.keyboard, memory
        self.sites = network.rules.sites
        self.lost = lost  # Set when the browser dies.
        # Given a download and the task that sees it to its end; true takes it over.
        self.claim_download: Callable[[Download, asyncio.Task[None]], bool] = lambda *_: False
        self.network = network
        self._proxy = bare.proxy
        self._on_release = on_release
        self._work_dir = work_dir
        self._released = False
        self._recorder = Recorder(bare.context, network.reports.warn) if network.rules.record else None
        self._fetcher = Fetcher(bare.context, network, self._recorder, browser_headers)
        self._watch(bare.page)
        bare.context.on("page", self._watch)

    async def prepare(self) -> None:
        if self._recorder:
            await self._recorder.start(self.page)
        if (replay := self.network.rules.replay) and replay.span:
            await self.context.add_init_script(f"({script('replay_clock')})({replay.span[0] * 1000:.0f})")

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
        return await self._fetcher.send(request, max_bytes, judge)

    async def recording(self, redact: Callable[[str], str]) -> bytes:
        """A HAR file of all so far, without cookies or credentials. `redact` removes the run's secrets."""
        if self._recorder is None:
            raise SkillcellError(Reason.BAD_USAGE, "This run was not recorded", "run it with --record FILE")
        return await self._recorder.har(redact)

    def stop_sending(self) -> None:
        """For a revoke. An answer that is on its way may carry a sign-in's new token, so it still arrives."""
        self.network.is_stopped = True
        if self.network.has_profile:
            self._proxy.refuse_new()
        else:
            self._proxy.cut()

    def release(self) -> None:
        """Cut its network at once, and close it in the background."""
        if not self._released:
            self._released = True
            self._on_release()

    def _watch(self, page: Page) -> None:
        page.on("framenavigated", self._check_arrival)
        page.on("download", self._check_download)
        if not self.network.rules.guard.websockets:
            page.on("websocket", lambda _: self.network.reports.warn(_NO_WEBSOCKET))
        self.network.reports.page_arrived(page.url)

    def _check_arrival(self, frame: Frame) -> None:
        if frame.parent_frame is None:
            self.network.reports.page_arrived(frame.url)

    async def _check_download(self, download: Download) -> None:
        """A page could fill the disk with what it saves by itself, so only a claimed download goes on."""
        self.network.reports.page_arrived(download.url)
        # A frame from another site is allowed, and only its answer shows that it is a download.
        if web_target(download.url) and not self.sites.covers(download.url):
            self.network.reports.refusal = outside_sites(download.url, self.sites)
            await discard(download)
            return
        recorded = None
        if self._recorder and web_target(download.url):
            recorded = self._recorder.keep_download(download, list(self.network.reports.redirects))
        finishing = asyncio.create_task(finish_within_bounds(download, self._work_dir, recorded))
        claimed = self.claim_download(download, finishing)
        if claimed or recorded:
            await finishing
        if not claimed:
            finishing.cancel()
            await discard(download)
