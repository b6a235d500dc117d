"""The requests from which a page may still draw rows. Polls and streams are not among them."""

import re
import time
from collections import Counter, deque
from dataclasses import dataclass
from math import inf
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, Frame, Request, Response

from skillcell_server.browser.page.frames import frame_of
from skillcell_server.policy.domains import registrable_domain

_REMEMBERED = 500
_POLL_COUNT = 3
_CACHE_BUSTER = re.compile(r"[0-9]{10,}")
_STREAMS = ("text/event-stream", "multipart/x-mixed-replace")


@dataclass
class DataRequest:
    frame: Frame
    url: str
    is_script: bool
    started: float
    is_repeat: bool
    key: str
    is_long_poll: bool = False
    ended: float | None = None
    status: int | None = None
    """0 if the connection failed."""
    response: Response | None = None

    @property
    def endpoint(self) -> str:
        return urlsplit(self.url)._replace(query="", fragment="").geturl()

    @property
    def is_own(self) -> bool:
        return registrable_domain(self.url) == registrable_domain(self.frame.url)


class PendingRequests:
    def __init__(self, context: BrowserContext) -> None:
        self._open: dict[Request, DataRequest] = {}
        self._latest: deque[DataRequest] = deque(maxlen=_REMEMBERED)
        self._asked: set[tuple[Frame, str]] = set()
        self._loaded: WeakKeyDictionary[Frame, float] = WeakKeyDictionary()
        self._long_polls: deque[str] = deque(maxlen=_REMEMBERED)
        context.on("request", self._started)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    def running(self, frame: Frame) -> list[DataRequest]:
        return [one for one in self._of(frame) if one.ended is None and one.endpoint not in self._long_polls]

    def ended_since(self, frame: Frame, moment: float) -> bool:
        return any(
            one.ended and one.ended > moment and not (one.is_script or one.is_long_poll) and one.is_own
            for one in self._of(frame)
        )

    def was_loading_since(self, frame: Frame, moment: float) -> bool:
        own = [one for one in self._of(frame) if one.is_own and not one.is_long_poll]
        return any(one.ended is None or one.ended > moment for one in own)

    def failed_since(self, frame: Frame, moment: float) -> DataRequest | None:
        """A request for data to the page's own site that failed, and was not tried again with success."""
        outcomes = {
            one.url: one
            for one in self._latest
            if one.frame is frame and one.ended and one.ended >= moment and not one.is_script
        }
        failures = (one for one in outcomes.values() if one.status == 0 or (one.status or 0) >= 400)
        return next((one for one in failures if one.is_own), None)

    def answered_since(self, frame: Frame, moment: float, loaded_before: float = inf) -> list[DataRequest]:
        """Requests for data to the page's own site. None if its document is newer than `loaded_before`."""
        if self._loaded.get(frame, 0) >= loaded_before:
            return []
        ended = [one for one in self._latest if one.frame is frame and one.ended and one.status is not None]
        # Of a poll, or a request that was tried again, only the last counts.
        latest = {one.key: one for one in ended}
        firsts = (one for one in ended if one.started >= moment and not (one.is_repeat or one.is_script))
        return [latest[one.key] for one in firsts if one.is_own and not one.is_long_poll]

    def unanswered_since(self, frame: Frame, moment: float) -> bool:
        """Even one that was given up on, unless it was known for a long poll when it began."""
        waiting = [one for one in self._of(frame) if one.is_own and not one.is_script and one.ended is None]
        return any(one.started >= moment and not one.is_long_poll for one in waiting)

    def give_up_on(self, request: DataRequest) -> None:
        """It is taken for a long poll, so that no later page waits for it."""
        self._long_polls.append(request.endpoint)

    def give_up_on_polls(self, frame: Frame, since: float) -> None:
        """Those whose URL changes each time, as with a cursor, are known only by how often they come."""
        counts = Counter(one.endpoint for one in self._of(frame) if one.started >= since)
        self._long_polls.extend(endpoint for endpoint, count in counts.items() if count >= _POLL_COUNT)

    def _of(self, frame: Frame) -> list[DataRequest]:
        return [one for one in self._latest if one.frame is frame and not one.is_repeat]

    def _started(self, request: Request) -> None:
        kind = request.resource_type
        if kind not in ("document", "xhr", "fetch", "script") or not (frame := frame_of(request)):
            return
        if kind == "document":
            self._asked.clear()
            self._loaded[frame] = time.monotonic()
            self._latest = deque((one for one in self._latest if one.frame is not frame), _REMEMBERED)
            return
        if len(self._open) >= _REMEMBERED:
            self._open.pop(next(iter(self._open))).ended = time.monotonic()
        if len(self._asked) >= _REMEMBERED:
            self._asked.clear()
        key = frame, f"{_CACHE_BUSTER.sub('', request.url[:2000])} {hash(request.post_data_buffer)}"
        entry = DataRequest(
            frame, request.url, kind == "script", time.monotonic(), key in self._asked, key[1]
        )
        entry.is_long_poll = entry.endpoint in self._long_polls
        self._asked.add(key)
        self._open[request] = entry
        self._latest.append(entry)

    def _answered(self, response: Response) -> None:
        if entry := self._open.get(response.request):
            entry.status, entry.response = response.status, response
            if response.status >= 400 or response.headers.get("content-type", "").startswith(_STREAMS):
                self._ended(response.request)

    def _ended(self, request: Request) -> None:
        if entry := self._open.pop(request, None):
            entry.ended = time.monotonic()
            # The page itself, or a rule of ours, stopped these.
            if request.failure and not re.search("ABORTED|BLOCKED", request.failure):
                entry.status = 0
