"""The scripts and data that a tab did not get, because a script had cut it off from their hosts."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, Page, Request

from skillcell_server.browser.page.frames import foreign_url, frame_of
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.sites import Sites, shown_url, web_target

MOST_BLOCKED = 1000
_TYPES = ("script", "xhr", "fetch", "eventsource")


@dataclass(frozen=True)
class BlockedRequest:
    type: str
    method: str
    url: str
    first_url: str  # Before any redirect.
    same_site: bool


class BlockedRequests:
    def __init__(
        self, context: BrowserContext, sites: Sites, is_out_of_reach: Callable[[str, int], bool]
    ) -> None:
        self._sites, self._is_out_of_reach = sites, is_out_of_reach
        self._of_tab: WeakKeyDictionary[Page, dict[BlockedRequest, None]] = WeakKeyDictionary()
        context.on("requestfailed", self._failed)

    def of(self, page: Page) -> list[BlockedRequest]:
        """One more than MOST_BLOCKED means that some are missing."""
        return list(self._of_tab.get(page, ()))

    def clear(self, page: Page) -> None:
        self._of_tab.pop(page, None)

    def _failed(self, request: Request) -> None:
        target, frame = web_target(request.url), frame_of(request)
        if not (target and frame and request.resource_type in _TYPES and self._is_out_of_reach(*target)):
            return
        listed = self._of_tab.setdefault(frame.page, {})
        if foreign_url(frame, self._sites) or len(listed) > MOST_BLOCKED:
            return
        first = request
        while first.redirected_from:
            first = first.redirected_from
        same_site = registrable_domain(request.url) == registrable_domain(frame.page.url)
        urls = shown_url(request.url), shown_url(first.url)
        listed[BlockedRequest(request.resource_type, request.method, *urls, same_site)] = None
