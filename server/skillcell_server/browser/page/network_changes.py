"""Requests that Chromium dropped because an address came or went on one of this machine's interfaces."""

from collections import deque

from playwright.async_api import BrowserContext, Request

NETWORK_CHANGED = "ERR_NETWORK_CHANGED"
_MAX_KEPT = 100


class NetworkChanges:
    def __init__(self, context: BrowserContext) -> None:
        self._dropped: deque[Request] = deque(maxlen=_MAX_KEPT)
        context.on("requestfailed", self._failed)

    def take(self) -> list[Request]:
        dropped = list(self._dropped)
        self._dropped.clear()
        return dropped

    def _failed(self, request: Request) -> None:
        if NETWORK_CHANGED in (request.failure or ""):
            self._dropped.append(request)
