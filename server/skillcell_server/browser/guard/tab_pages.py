"""The page that a write comes from.

Playwright may report a page only after its first writes, so this goes by the pages that were requested.
"""

from collections import deque
from urllib.parse import urlsplit

from skillcell_server.browser.network.interception import PausedRequest
from skillcell_server.browser.page.tabs import Tabs

_MAX_PAGES = 200


class TabPages:
    def __init__(self, tabs: Tabs) -> None:
        self._tabs = tabs
        self._requested: deque[PausedRequest] = deque(maxlen=_MAX_PAGES)

    def requested(self, request: PausedRequest) -> None:
        self._requested.append(request)

    def of(self, request: PausedRequest) -> str:
        """Its URL. For a new tab's form or a shared worker, that of the active tab."""
        active = self._tabs.active.page.url if self._tabs.active else ""
        in_tab = [
            page.url
            for page in reversed(self._requested)
            if page.sender.tab == request.sender.tab and page.network_id != request.network_id
        ]
        if not in_tab:
            return active
        # The latest request may be still under way, or may have been a download.
        shown = {_origin(tab.page.url): tab.page.url for tab in self._tabs} | {_origin(active): active}
        origins = [_origin(url) for url in in_tab]
        origin = next((one for one in origins if one in shown), origins[0])
        if request.origin == origins[0] and request.sender.is_tab:
            origin = origins[0]
        return shown.get(origin, in_tab[0])


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
