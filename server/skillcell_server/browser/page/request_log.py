"""The requests that `network` lists, and the bodies that it captures."""

import asyncio
import base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from playwright.async_api import BrowserContext, Page, Request, Response
from playwright.async_api import Error as PlaywrightError

from skillcell_server.browser.page.frames import foreign_url, frame_of
from skillcell_server.policy.site_rules import may_read
from skillcell_server.policy.sites import Sites
from skillcell_server.secrets.redaction import Redactor

_MAX_CAPTURED = 1000
_BODY_SECONDS = 2


class RequestLog:
    """Playwright keeps a tab's latest requests anyway, so nothing is listened to until a capture starts."""

    def __init__(self, context: BrowserContext, sites: Sites, max_bytes: int) -> None:
        self._context = context
        self._sites = sites
        self._max_bytes = max_bytes
        self._cleared: dict[Page, set[Request]] = {}
        self._wanted: Callable[[str], object] | None = None
        self._captured: list[tuple[Response, bytes]] = []
        self._captured_bytes = 0
        self._reading: set[asyncio.Task[None]] = set()

    async def requests(self, page: Page) -> list[Request]:
        cleared = self._cleared.get(page, ())
        return [
            request for request in await page.requests() if request not in cleared and self._is_own(request)
        ]

    async def clear(self, page: Page) -> None:
        self._cleared[page] = set(await page.requests())

    def start_capture(self, wanted: Callable[[str], object]) -> None:
        self.stop_capture()
        self._wanted, self._captured, self._captured_bytes = wanted, [], 0
        self._context.on("response", self._arrived)

    def stop_capture(self) -> None:
        if self._wanted is not None:
            self._context.remove_listener("response", self._arrived)
        self._wanted = None

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        wanted, self._wanted = self._wanted, None
        try:
            yield
        finally:
            self._wanted = wanted

    async def captured(self, redactor: Redactor) -> list[dict[str, Any]]:
        if self._reading:
            await asyncio.wait(self._reading, timeout=_BODY_SECONDS)
        captured = list(self._captured)
        return [_entry(response, await redactor.data_off_loop(body)) for response, body in captured]

    def _is_own(self, request: Request) -> bool:
        frame = frame_of(request)
        return frame is not None and not foreign_url(frame, self._sites)

    def _arrived(self, response: Response) -> None:
        wanted = self._wanted and self._wanted(response.url)
        if (
            wanted
            and may_read(response.url, self._sites)
            and len(self._captured) + len(self._reading) < _MAX_CAPTURED
        ):
            task = asyncio.create_task(self._read(response))
            self._reading.add(task)
            task.add_done_callback(self._reading.discard)

    async def _read(self, response: Response) -> None:
        with suppress(PlaywrightError):
            body = await response.body()
            if self._captured_bytes + len(body) <= self._max_bytes:
                self._captured_bytes += len(body)
                self._captured.append((response, body))


def _entry(response: Response, body: bytes) -> dict[str, Any]:
    try:
        content = {"body": body.decode()}
    except UnicodeDecodeError:
        content = {"body": base64.b64encode(body).decode(), "encoding": "base64"}
    kind = response.headers.get("content-type", "")
    return {"url": response.url, "status": response.status, "contentType": kind, "size": len(body), **content}
