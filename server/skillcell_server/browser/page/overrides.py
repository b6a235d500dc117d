"""Viewport, user agent and headers: set once, and kept by every tab of the session."""

from collections.abc import Mapping
from typing import Any

from playwright.async_api import CDPSession, ViewportSize

from skillcell_server.browser.page.background import Background
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.sites import Sites


class Overrides:
    def __init__(self, sites: Sites) -> None:
        self.viewport: ViewportSize | None = None
        self.scale = 1.0
        self.user_agent: str | None = None
        self.headers: dict[str, str] = {}
        self._sites = sites
        self._applied: dict[int, object] = {}
        self._intercepted: set[int] = set()
        self._background = Background()

    async def apply(self, tab: Tab) -> None:
        """Free when the tab is up to date."""
        wanted = (self.viewport, self.user_agent, bool(self.headers))
        if self._applied.get(tab.id, (None, None, False)) == wanted:
            return
        if self.viewport:
            await tab.page.set_viewport_size(self.viewport)
        if self.user_agent:
            await (await tab.devtools()).send(
                "Emulation.setUserAgentOverride", {"userAgent": self.user_agent}
            )
        if self.headers and tab.id not in self._intercepted:
            self._intercepted.add(tab.id)
            # Playwright's own ways would carry a header along a redirect to another site.
            devtools = await tab.devtools()
            devtools.on(
                "Fetch.requestPaused", lambda event: self._background.start(self._resume(devtools, event))
            )
            await devtools.send("Fetch.enable")
        self._applied[tab.id] = wanted

    async def _resume(self, devtools: CDPSession, event: Mapping[str, Any]) -> None:
        resumed = {"requestId": event["requestId"]}
        if self._sites.covers(event["request"]["url"]):
            headers = {
                name.lower(): value for name, value in event["request"]["headers"].items()
            } | self.headers
            resumed["headers"] = [{"name": name, "value": value} for name, value in headers.items()]
        await devtools.send("Fetch.continueRequest", resumed)
