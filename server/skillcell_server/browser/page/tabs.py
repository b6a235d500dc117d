"""A session's tabs. A pop-up is a tab like any other, but does not become the active one."""

from collections.abc import Callable, Iterator

from playwright.async_api import BrowserContext, Frame, Page, Response

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.background import Background
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.secret_guard import SecretGuard
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.sites import Sites

_MOST_STATUSES = 100


class Tabs:
    def __init__(
        self,
        context: BrowserContext,
        first: Page,
        sites: Sites,
        limit: int,
        on_page: Callable[[str], None],
        secrets: SecretGuard,
        warn: Callable[[str], None],
    ) -> None:
        self._warn = warn
        self._warned_of_limit = False
        self._context = context
        self._sites = sites
        self._limit = limit
        self._secrets = secrets
        self._on_page = on_page
        self._open: dict[Page, Tab] = {}
        self._last_id = 0
        self._background = Background()
        self._statuses: dict[str, int] = {}  # By URL, since a pop-up's first answer comes before its tab.
        self._adopt(first)
        self.active: Tab | None = self._open[first]
        context.on("page", self._adopt)
        context.on("response", self._answered)

    def __iter__(self) -> Iterator[Tab]:
        return iter(list(self._open.values()))

    def __len__(self) -> int:
        return len(self._open)

    async def get(self, tab_id: int | None) -> Tab:
        if tab_id is None:
            return self.active or await self.open()
        for tab in self:
            if tab.id == tab_id:
                return tab
        raise SkillcellError(Reason.NOT_FOUND, f"Tab {tab_id} not found", "`tabs` lists the open ones")

    async def open(self) -> Tab:
        tab = self._open.get(await self._context.new_page()) if len(self) < self._limit else None
        if tab is None:
            raise failed(f"The limit of {self._limit} tabs is reached", "`closetab` frees one")
        self.active, tab.is_callers = tab, True
        return tab

    def _adopt(self, page: Page) -> None:
        if not page.url:  # Its first request became a download, which goes on without it.
            self._background.start(page.close())
            return
        if len(self) >= self._limit:
            if not self._warned_of_limit:
                self._warned_of_limit = True
                self._warn(f"A pop-up was closed, since {self._limit} tabs are open. `closetab` frees one")
            self._background.start(page.close())
            return
        self._last_id += 1
        tab = self._open[page] = Tab(self._last_id, page, self._sites, self._secrets)
        page.on("framenavigated", lambda frame: self._navigated(tab, frame))
        page.on("close", self._forget)
        page.on("crash", self._crashed)
        page.on("download", lambda _: self._background.start(self._close_if_unused(tab)))
        self._navigated(tab, page.main_frame)

    async def _close_if_unused(self, tab: Tab) -> None:
        """A script opened a blank tab, and then sent it to a download."""
        page = tab.page
        is_blank = page.url == "about:blank" and tab is not self.active
        if is_blank and tab.id > 1 and not tab.is_callers and not await ask(page.main_frame, "text"):
            await page.close()

    def _answered(self, response: Response) -> None:
        if response.request.is_navigation_request():
            self._statuses[response.url.partition("#")[0]] = response.status
            if len(self._statuses) > _MOST_STATUSES:
                del self._statuses[next(iter(self._statuses))]

    def _navigated(self, tab: Tab, frame: Frame) -> None:
        if frame.parent_frame is None:
            if status := self._statuses.pop(frame.url.partition("#")[0], 0):
                tab.status, tab.loads = status, tab.loads + 1
            elif not frame.url.startswith("http"):
                tab.status = 0
            if tab.entered and tab.entered.is_detached():
                tab.enter(None)
            if frame.url.startswith("http"):
                self._on_page(frame.url)
            elif frame.url.startswith("chrome-error:"):
                tab.error_page_shown.set()

    def _forget(self, page: Page) -> None:
        if self._open.pop(page, None) is self.active:
            self.active = next(reversed(self._open.values()), None)

    def _crashed(self, page: Page) -> None:
        self._forget(page)
        self._background.start(page.close())
