"""The page rule: no request for a page leaves the browser until its context has agreed.

It sits on the browser's own CDP connection. Page-level interception misses pop-ups, and
Playwright's `route` misses redirects.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error

# Given a tab's target id, a URL and whether a redirect led there, says whether the request may go.
Judge = Callable[[str, str, bool], bool]

# Downloads count as documents. "Other" is here for the scripts of service workers.
_PATTERNS = [{"resourceType": "Document"}, {"resourceType": "Other"}]
_NOT_A_TARGET = "No target with given id"


class PageRule:
    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._judges: dict[str, Judge] = {}  # By browser context.
        self._first_tabs: dict[str, str] = {}  # Target to context, to spare most pages a round trip.

    async def enforce(self) -> None:
        self._session.on("Fetch.requestPaused", self._decide)
        await self._session.send("Fetch.enable", {"patterns": _PATTERNS})

    def watch(self, context_id: str, first_tab: str, judge: Judge) -> None:
        self._judges[context_id] = judge
        self._first_tabs[first_tab] = context_id

    def forget(self, first_tab: str) -> None:
        self._judges.pop(self._first_tabs.pop(first_tab, ""), None)

    async def _decide(self, event: dict[str, Any]) -> None:
        allowed = False
        try:
            allowed = await self._allows(event)
        finally:
            which = {"requestId": event["requestId"]}
            with suppress(Error):  # The tab has closed.
                if allowed:
                    await self._session.send("Fetch.continueRequest", which)
                else:
                    # Unlike any other failure, "Aborted" leaves the tab on the page that it was on.
                    await self._session.send("Fetch.failRequest", {**which, "errorReason": "Aborted"})

    async def _allows(self, event: dict[str, Any]) -> bool:
        request, frame = event["request"], event.get("frameId", "")
        if event["resourceType"] != "Document":
            # A service worker could make up its site's pages with no request for us to see.
            return "service-worker" not in map(str.lower, request["headers"])
        context_id = self._first_tabs.get(frame)
        if context_id is None:
            try:
                target = (await self._session.send("Target.getTargetInfo", {"targetId": frame}))["targetInfo"]
            except Error as error:
                # Only a frame inside a page is no target. Like other sub-resources, it is left to the proxy.
                return _NOT_A_TARGET in error.message
            if target["type"] == "iframe":
                return True
            context_id = target.get("browserContextId", "")
        judge = self._judges.get(context_id)
        return judge is not None and judge(frame, request["url"], "redirectedRequestId" in event)
