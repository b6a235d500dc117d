"""Whether a frame shows a bot wall, or its page's requests for data have met one."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, Frame, Page, Response
from playwright.async_api import Error as PlaywrightError

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine.page_source import small_source
from skillcell_server.browser.page.frames import frame_of
from skillcell_server.policy.bot_walls import LARGEST_WALL, BotWall, wall_by_headers, wall_in
from skillcell_server.policy.domains import registrable_domain

_LOOK_SECONDS = 2
_PAUSE_SECONDS = 0.1
_MOST_REQUESTS = 20


@dataclass
class _ShownDocument:
    status: int
    headers: dict[str, str]
    is_cleared: bool = False  # It is no wall, or the caller has asked to read it anyway.
    refused: dict[str, tuple[float, Response]] = field(default_factory=dict)  # Requests for data, by URL.


class WallWatch:
    """An ordinary page costs one look, at the first command that reads it or acts on it."""

    def __init__(self, context: BrowserContext) -> None:
        self._documents: WeakKeyDictionary[Frame, _ShownDocument] = WeakKeyDictionary()
        self._coming: WeakKeyDictionary[Frame, Response] = WeakKeyDictionary()
        self._of_pop_up: Response | None = None
        context.on("response", self._answered)
        context.on("page", self._watch)
        for page in context.pages:
            self._watch(page)

    def accept(self, frame: Frame) -> None:
        if document := self._documents.get(frame):
            document.is_cleared = True

    async def shown_in(
        self, frame: Frame, *, patience: float = 0, quick: bool = False
    ) -> SkillcellError | None:
        """Some challenges end by themselves, and get `patience` seconds for it.

        `quick` takes a page whose status and headers are ordinary for what it seems.
        """
        due, waited = time.monotonic() + patience, False
        while (wall := await self._wall_of(frame, quick)) and wall.is_challenge and time.monotonic() < due:
            await asyncio.sleep(_PAUSE_SECONDS)
            waited = True
        if waited and not wall:
            with suppress(PlaywrightError):
                await frame.wait_for_load_state("domcontentloaded", timeout=patience * 1000)
        return wall.error(frame.url, in_page=True) if wall else None

    async def met_by_data(self, frame: Frame, since: float = 0) -> SkillcellError | None:
        document = self._documents.get(frame)
        for at, response in list(document.refused.values()) if document else ():
            if at >= since and (wall := await _wall_in_answer(response)):
                return wall.error(response.url, in_page=True)
        return None

    async def _wall_of(self, frame: Frame, quick: bool) -> BotWall | None:
        document = self._documents.get(frame)
        if not document or document.is_cleared or frame.is_detached():
            return None
        if (wall := wall_by_headers(document.status, document.headers)) or (quick and document.status < 400):
            return wall
        if "html" not in document.headers.get("content-type", "html").lower():
            return None
        with suppress(PlaywrightError, TimeoutError):  # The command will say what is wrong with the page.
            source, is_whole = await small_source(frame, LARGEST_WALL, _LOOK_SECONDS)
            if self._documents.get(frame) is not document:
                return None
            wall = wall_in(document.status, document.headers, source)
            # An error page's script may still be drawing its wall.
            document.is_cleared = not wall and is_whole and document.status < 400
        return wall

    def _watch(self, page: Page) -> None:
        page.on("framenavigated", self._arrived)
        if self._of_pop_up and frame_of(self._of_pop_up.request) is page.main_frame:
            self._coming[page.main_frame] = self._of_pop_up
            self._arrived(page.main_frame)

    def _answered(self, response: Response) -> None:
        request, status = response.request, response.status
        frame = frame_of(request)
        if request.is_navigation_request():
            if frame is None:  # A pop-up's first, which comes before its page does.
                self._of_pop_up = response
            elif not (300 <= status < 400 and status != 304) and status not in (204, 205):
                self._coming[frame] = response
        elif request.resource_type in ("xhr", "fetch") and frame and (shown := self._documents.get(frame)):
            shown.refused.pop(response.url, None)
            may_be_wall = status >= 400 or wall_by_headers(status, response.headers)
            if may_be_wall and registrable_domain(response.url) == registrable_domain(frame.url):
                if len(shown.refused) >= _MOST_REQUESTS:
                    del shown.refused[next(iter(shown.refused))]
                shown.refused[response.url] = time.monotonic(), response

    def _arrived(self, frame: Frame) -> None:
        """Also for a move within the document. An answer that became a download never arrives."""
        response = self._coming.get(frame)
        if response and response.url == frame.url.partition("#")[0]:
            del self._coming[frame]
            self._documents[frame] = _ShownDocument(response.status, response.headers)
        elif not frame.url.startswith("http"):
            self._documents.pop(frame, None)


async def _wall_in_answer(response: Response) -> BotWall | None:
    status, headers, body = response.status, response.headers, b""
    if not wall_by_headers(status, headers):
        with suppress(PlaywrightError, TimeoutError, ValueError):
            if int(headers.get("content-length", 0)) <= LARGEST_WALL:
                body = await asyncio.wait_for(response.body(), _LOOK_SECONDS)
    return wall_in(status, headers, body)
