"""Collects an EventSource's events as they come. The browser keeps no body for an open stream."""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from playwright.async_api import CDPSession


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

        def answered(event: dict[str, Any]) -> None:
            url = event["response"]["url"]
            if event["type"] == "EventSource":
                streams[event["requestId"]] = (url, self._paired(url, by_session=True))

        def received(event: dict[str, Any]) -> None:
            if stream := streams.get(event["requestId"]):
                (url, body), data = stream, _sent(event)
                if self._has_room(url, len(data)):
                    body.extend(data)

        session.on("Network.responseReceived", answered)
        session.on("Network.eventSourceMessageReceived", received)

    def _paired(self, url: str, *, by_session: bool) -> bytearray:
        if waiting := self._unpaired[url, not by_session]:
            return waiting.popleft()
        self._unpaired[url, by_session].append(body := bytearray())
        return body


def _sent(event: dict[str, Any]) -> bytes:
    lines = [f"event: {event['eventName']}", f"id: {event['eventId']}"]
    lines += [f"data: {line}" for line in event["data"].split("\n")]
    return "\n".join([*lines, "", ""]).encode(errors="replace")
