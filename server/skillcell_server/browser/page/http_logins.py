"""Answers a site's HTTP authentication, so that the password is in no URL that the browser knows."""

import base64
from collections import deque
from collections.abc import Mapping
from typing import Any

from playwright.async_api import CDPSession

from skillcell_server.browser.page.background import Background
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.sites import web_target
from skillcell_server.policy.url_credentials import UrlCredentials

_MAX_ANSWERED = 1000


def _origin(url: str) -> object:
    return url.partition(":")[0].lower(), web_target(url)


class HttpLogins:
    """Each goes only to the scheme, host and port that it was given for, and only once the site asks."""

    def __init__(self) -> None:
        self._credentials: dict[object, UrlCredentials] = {}
        self._asked_for_basic: set[object] = set()
        self._answered: deque[tuple[int, str]] = deque(maxlen=_MAX_ANSWERED)
        self._listening: set[int] = set()
        self._background = Background()

    async def add(self, tab: Tab, url: str, credentials: UrlCredentials) -> None:
        self._credentials[_origin(url)] = credentials
        if tab.id in self._listening:
            return
        self._listening.add(tab.id)
        # A session of its own, since `header` intercepts requests on the tab's.
        devtools = await tab.page.context.new_cdp_session(tab.page)
        start = self._background.start
        devtools.on("Fetch.requestPaused", lambda event: start(self._resume(devtools, event)))
        devtools.on("Fetch.authRequired", lambda event: start(self._answer(devtools, tab, event)))
        await devtools.send("Fetch.enable", {"handleAuthRequests": True})

    def header_for(self, url: str) -> dict[str, str]:
        """For a request that the server sends in the browser's place."""
        if _origin(url) not in self._asked_for_basic:
            return {}
        credentials = self._credentials[_origin(url)]
        pair = f"{credentials.user}:{credentials.password}".encode()
        return {"authorization": f"Basic {base64.b64encode(pair).decode()}"}

    @staticmethod
    async def _resume(devtools: CDPSession, event: Mapping[str, Any]) -> None:
        await devtools.send("Fetch.continueRequest", {"requestId": event["requestId"]})

    async def _answer(self, devtools: CDPSession, tab: Tab, event: Mapping[str, Any]) -> None:
        challenge, request = event["authChallenge"], (tab.id, event["requestId"])
        origin, answer = _origin(challenge["origin"]), {"response": "CancelAuth"}
        # A second challenge to one request means that the password is wrong.
        if (
            challenge.get("source") != "Proxy"
            and origin in self._credentials
            and request not in self._answered
        ):
            self._answered.append(request)
            if challenge["scheme"] == "basic":
                self._asked_for_basic.add(origin)
            given = self._credentials[origin]
            answer = {"response": "ProvideCredentials", "username": given.user, "password": given.password}
        await devtools.send(
            "Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": answer}
        )
