"""Which pages a session has acted on, or has reached by an action other than a plain link or a GET form.

A page goes on sending while it unloads, under the same frame id as the page that follows it. So once a tab
has been touched, a write counts as untouched only if it is shown to come from a later, untouched document.
"""

import asyncio
import hashlib
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page, Request

from skillcell_server.browser.network.interception import PausedRequest
from skillcell_server.browser.page.tab import Tab

_PLAIN_NAVIGATIONS = ("anchorClick", "formSubmissionGet")
# The browser does not say what opened a new tab, but the link or the form's field still has the focus.
_FOCUSED_WAY_LEADS_TO = """(url) => {
  const focused = document.activeElement, form = focused?.form, path = (to) => to.split(/[?#]/)[0];
  const link = focused?.closest("a[href]");
  if (link) return link.href.split("#")[0] === url;
  return form?.method === "get" && !!form.target && path(form.action) === path(url);
}"""
_EVENT_SECONDS = 1
_MAX_REMEMBERED = 1000


def _remember(known: dict[str, Any], key: str, value: object) -> None:
    """Whatever is forgotten counts as touched."""
    if len(known) >= _MAX_REMEMBERED:
        del known[next(iter(known))]
    known[key] = value


def _content_key(method: str, url: str, body: bytes) -> str:
    return hashlib.sha256(f"{method} {url}\n".encode(errors="replace") + body).hexdigest()


class _TouchedTab:
    """Follows a tab from its first action on. A document goes by the id of its loader."""

    def __init__(self, tab: str) -> None:
        self.id = tab
        self.next_is_plain = False
        self.page_asked = False  # The page, and no command, began the navigation that is under way.
        self._current = ""
        self._untouched: dict[str, None] = {}
        self._document_of_request: dict[str, str] = {}
        self._document_of_frame: dict[str, str] = {}
        self._heard = asyncio.Event()

    @property
    def shows_touched(self) -> bool:
        return self._current not in self._untouched

    def touch(self) -> None:
        self.next_is_plain = False
        self._untouched.clear()

    async def is_touched(self, request: PausedRequest, body: bytes) -> bool:
        if request.is_page:
            return self.shows_touched
        if not request.sender.is_tab:
            frame = request.sender.frame
            if not request.sender.is_new:
                return self._document_of_frame.get(frame) not in self._untouched
            _remember(self._document_of_frame, frame, self._current)
            return self.shows_touched
        if self._untouched or self.next_is_plain:
            with suppress(TimeoutError):
                async with asyncio.timeout(_EVENT_SECONDS):
                    while request.network_id not in self._document_of_request:
                        self._heard.clear()
                        await self._heard.wait()
        # A worker sends under its page's frame id, but only Playwright hears of it, and gives no id.
        by_content = self._document_of_request.get(_content_key(request.method, request.url, body))
        return self._document_of_request.get(request.network_id, by_content) not in self._untouched

    def navigation_asked(self, event: dict[str, Any]) -> None:
        if event["frameId"] == self.id and event["disposition"] == "currentTab":
            self.next_is_plain, self.page_asked = event["reason"] in _PLAIN_NAVIGATIONS, True

    def navigated(self, event: dict[str, Any]) -> None:
        if event["frame"]["id"] == self.id:
            untouched = self.next_is_plain or self._current in self._untouched
            self._current, self.next_is_plain = event["frame"]["loaderId"], False
            if untouched:
                _remember(self._untouched, self._current, None)

    def request_reported(self, request: Request) -> None:
        if request.method != "GET":
            key = _content_key(request.method, request.url, request.post_data_buffer or b"")
            _remember(self._document_of_request, key, self._current)

    def request_began(self, event: dict[str, Any]) -> None:
        _remember(self._document_of_request, event["requestId"], event["loaderId"])
        self._heard.set()


class TouchedPages:
    def __init__(self) -> None:
        self._any = False
        self._followed: dict[Page, _TouchedTab] = {}
        self._began_untouched: dict[str, bool] = {}  # By tab.
        self._latest: Tab | None = None
        self._bystanders: set[str] = set()  # The other tabs, as the latest action began.

    async def touch(self, tab: Tab) -> None:
        self._any, self._latest = True, tab
        followed = await self._follow(tab)
        followed.touch()
        self._bystanders = {*self._began_untouched, *(one.id for one in self._followed.values())} - {
            followed.id
        }

    async def before_navigation(self, tab: Tab) -> None:
        """A pop-up that began touched is followed from here on, so that it can come to an untouched page."""
        if followed := self._followed.get(tab.page):
            followed.page_asked = False
        if followed or all(self._began_untouched.values()):
            return
        if not self._began_untouched.get(await target_id(tab)):
            await self._follow(tab)

    async def page_requested(self, request: PausedRequest, *, by_command: bool, by_action: bool) -> None:
        tab = request.sender.tab
        # An action can load a page in a tab that was open already, by its name or as its opener.
        in_bystander = by_action and tab in self._bystanders and not request.redirected
        if in_bystander and not await self._opened_plainly(request):
            if followed := self._find(tab):
                followed.touch()
            else:
                self._began_untouched[tab] = False
        elif followed := self._find(tab):
            if request.method != "GET":
                followed.next_is_plain = False
            elif by_command and not (request.redirected or followed.page_asked):
                followed.next_is_plain = True
        elif tab not in self._began_untouched:
            plain = by_command or not self._any or await self._opened_plainly(request)
            _remember(self._began_untouched, tab, plain)

    async def is_touched(self, request: PausedRequest, body: bytes) -> bool:
        # A form can name another tab as its target, and then seems to come from there.
        others = (
            one
            for page, one in self._followed.items()
            if one.id != request.sender.tab and not page.is_closed()
        )
        if request.kind == "Document" and any(one.shows_touched for one in others):
            return True
        if followed := self._find(request.sender.tab):
            return await followed.is_touched(request, body)
        return self._any and not self._began_untouched.get(request.sender.tab)

    async def _opened_plainly(self, request: PausedRequest) -> bool:
        with suppress(PlaywrightError, TimeoutError):
            if self._latest and request.method == "GET":
                frame = self._latest.entered or self._latest.page.main_frame
                return (
                    await asyncio.wait_for(frame.evaluate(_FOCUSED_WAY_LEADS_TO, request.url), _EVENT_SECONDS)
                    is True
                )
        return False

    def _find(self, tab: str) -> _TouchedTab | None:
        return next((one for one in self._followed.values() if one.id == tab), None)

    async def _follow(self, tab: Tab) -> _TouchedTab:
        if tab.page not in self._followed:
            devtools = await tab.devtools()
            followed = _TouchedTab(await target_id(tab))
            self._followed = {page: one for page, one in self._followed.items() if not page.is_closed()}
            self._followed[tab.page] = followed
            self._began_untouched.pop(followed.id, None)
            devtools.on("Page.frameRequestedNavigation", followed.navigation_asked)
            devtools.on("Page.frameNavigated", followed.navigated)
            devtools.on("Network.requestWillBeSent", followed.request_began)
            tab.page.on("request", followed.request_reported)
            no_bodies = {"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1}
            await asyncio.gather(devtools.send("Page.enable"), devtools.send("Network.enable", no_bodies))
        return self._followed[tab.page]


async def target_id(tab: Tab) -> str:
    return str((await (await tab.devtools()).send("Target.getTargetInfo"))["targetInfo"]["targetId"])
