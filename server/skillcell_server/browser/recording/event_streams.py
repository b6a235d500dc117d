"""Collects server-sent events as they come. The browser keeps no body for a stream that is still open."""

import base64
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error

from skillcell_server.browser.recording.recording import EVENT_STREAM


class EventStreams:
    def __init__(self, has_room: Callable[[str, int], bool]) -> None:
        self._has_room = has_room
        # Playwright and our own session each report a stream, in either order and with no id in common.
        self._unpaired: dict[tuple[str, bool], deque[bytearray]] = defaultdict(deque)

    def events_of(self, url: str) -> bytearray:
        """The body of the stream that has just been answered. It grows."""
        return self._paired(url, by_session=False)

    def watch(self, session: CDPSession) -> None:
        streams: dict[str, tuple[str, bytearray]] = {}

        def add(request_id: str, data: bytes, *, first: bool = False) -> None:
            if request_id in streams:
                url, body = streams[request_id]
                if self._has_room(url, len(data)):
                    at = 0 if first else len(body)
                    body[at:at] = data

        async def answered(event: dict[str, Any]) -> None:
            request_id, response = event["requestId"], event["response"]
            if response["mimeType"] != EVENT_STREAM:
                return
            streams[request_id] = (response["url"], self._paired(response["url"], by_session=True))
            if event["type"] != "EventSource":  # A `fetch` that reads the stream itself.
                with suppress(Error):
                    earlier = await session.send("Network.streamResourceContent", {"requestId": request_id})
                    add(request_id, base64.b64decode(earlier["bufferedData"]), first=True)

        def received(event: dict[str, Any]) -> None:
            add(event["requestId"], base64.b64decode(event.get("data", "")))

        session.on("Network.responseReceived", answered)
        session.on("Network.dataReceived", received)
        session.on("Network.eventSourceMessageReceived", lambda event: add(event["requestId"], _sent(event)))

    def _paired(self, url: str, *, by_session: bool) -> bytearray:
        if waiting := self._unpaired[url, not by_session]:
            return waiting.popleft()
        self._unpaired[url, by_session].append(body := bytearray())
        return body


def _sent(event: dict[str, Any]) -> bytes:
    lines = [f"event: {event['eventName']}", f"id: {event['eventId']}"]
    lines += [f"data: {line}" for line in event["data"].split("\n")]
    return "\n".join([*lines, "", ""]).encode(errors="replace")
