"""A browser context with its guards, as one run holds it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

from playwright.async_api import BrowserContext, Download, Frame, Page, Request

from skillcell_server.browser.engine.cookie_stores import BrowserCookies
from skillcell_server.browser.engine.downloads import discard, finish_within_bounds
from skillcell_server.browser.engine.keyboard import Keyboard
from skillcell_server.browser.engine.page_scripts import script
from skillcell_server.browser.engine.session_memory import SessionMemory
from skillcell_server.browser.engine.session_network import SessionNetwork
from skillcell_server.browser.engine.web_context import WebContext
from skillcell_server.browser.network.proxy import Proxy
from skillcell_server.policy.site_errors import outside_sites
from skillcell_server.policy.sites import web_target

_PROBE_SECONDS = 1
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
        # An event's first listener costs a message to the driver, which a run need not wait for.
        context.on("request", _ignore)
        context.on("response", _ignore)
        context.on("requestfinished", _ignore)
        context.on("requestfailed", _ignore)


class GuardedContext(WebContext):
    def __init__(
        self,
        bare: BareContext,
        network: SessionNetwork,
        browser_headers: Mapping[str, str],
        lost: asyncio.Event,
        probe: Callable[[], Awaitable[object]],
        on_release: Callable[[], None],
        work_dir: Path,
        memory: SessionMemory,
    ) -> None:
        super().__init__(BrowserCookies(bare.context), network, browser_headers, lost)
        self.context = bare.context
        self.page = bare.page  # The first tab.
        self.keyboard, self.memory = bare.keyboard, memory
        # Given a download and the task that sees it to its end; true takes it over.
        self.claim_download: Callable[[Download, asyncio.Task[None]], bool] = lambda *_: False
        self._proxy = bare.proxy
        self._probe, self._on_release = probe, on_release
        self._work_dir = work_dir
        self._watch(bare.page)
        bare.context.on("page", self._watch)
        bare.context.on("requestfailed", self._check_failure)

    async def prepare(self) -> None:
        if self._recorder:
            await self._recorder.start(self.page)
        if (replay := self.network.rules.replay) and replay.span:
            await self.context.add_init_script(f"({script('replay_clock')})({replay.span[0] * 1000:.0f})")

    async def notice_loss(self) -> None:
        """Sets `lost` if the browser has died. A call that its death ends may fail before the news comes."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._probe(), _PROBE_SECONDS)

    def stop_sending(self) -> None:
        super().stop_sending()
        if self.network.has_profile:
            self._proxy.refuse_new()
        else:
            self._proxy.cut()

    def release(self) -> None:
        """Cut its network at once, and close it in the background."""
        if not self._released:
            super().release()
            self._on_release()

    def _watch(self, page: Page) -> None:
        page.on("framenavigated", self._check_arrival)
        page.on("download", self._check_download)
        if not self.network.rules.guard.websockets:
            page.on("websocket", lambda _: self.network.reports.warn(_NO_WEBSOCKET))
        self.network.reports.page_arrived(page.url)

    def _check_failure(self, request: Request) -> None:
        if "ERR_CERT_AUTHORITY_INVALID" in (request.failure or "") and (target := web_target(request.url)):
            self.network.reports.authority_unknown(*target)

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


def _ignore(_event: object) -> None:
    pass
