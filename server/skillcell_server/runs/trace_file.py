"""Writes a zip file for Playwright's trace viewer. The fields of these classes are all that it can hold."""

import base64
import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from skillcell import __version__

_FORMAT = 8  # Viewers read all earlier versions of the format, and no later one.
_PAGE, _FRAME = "page@1", "frame@1"

_Event = dict[str, Any]


@dataclass(eq=False)
class TracedPicture:
    jpeg: bytes  # Empty once it has made room for later ones.
    width: int
    height: int

    @property
    def name(self) -> str:
        return f"{hashlib.sha256(self.jpeg).hexdigest()}.jpeg"


@dataclass
class TracedCommand:
    line: str
    origin: str
    began: float
    ended: float = 0
    reply: str = ""
    error: str = ""
    url: str = ""
    status: int = 0
    picture: TracedPicture | None = None


@dataclass
class TracedRequest:
    method: str
    url: str
    kind: str
    began: float
    ended: float = 0
    status: int = -1
    content_type: str = ""
    failure: str = ""


@dataclass(frozen=True)
class TracedMessage:
    at: float
    text: str


@dataclass(frozen=True)
class Trace:
    """Times are in seconds since the epoch."""

    title: str
    began: float
    commands: Sequence[TracedCommand]
    requests: Sequence[TracedRequest]
    messages: Sequence[TracedMessage]
    sources: Mapping[str, str]
    stderr: str
    error: str


def write_trace(trace: Trace, clean: Callable[[str], str]) -> bytes:
    """Every text from the page or the skill goes through `clean`."""
    writer, file = _TraceWriter(trace, clean), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, events in (("trace.trace", writer.events()), ("trace.network", writer.network())):
            archive.writestr(name, "".join(f"{json.dumps(event)}\n" for event in events))
        for picture in {command.picture for command in trace.commands}:
            if picture and picture.jpeg and f"resources/{picture.name}" not in archive.NameToInfo:
                archive.writestr(f"resources/{picture.name}", picture.jpeg, zipfile.ZIP_STORED)
        for path, source in trace.sources.items():
            name = hashlib.sha1(path.encode(), usedforsecurity=False).hexdigest()
            archive.writestr(f"resources/src@{name}.txt", clean(source).encode(errors="replace"))
    return file.getvalue()


class _TraceWriter:
    def __init__(self, trace: Trace, clean: Callable[[str], str]) -> None:
        self._trace, self._clean = trace, clean
        self._snapshots = 0
        self._drawn_in: dict[TracedPicture, int] = {}

    def events(self) -> Iterator[_Event]:
        trace, clean = self._trace, self._clean
        yield {
            "type": "context-options",
            "version": _FORMAT,
            "origin": "library",
            "browserName": "chromium",
            "platform": f"skillcell {__version__}",
            "title": trace.title,
            "options": {},
            "wallTime": trace.began * 1000,
            "monotonicTime": self._time(trace.began),
            "sdkLanguage": "python",
        }
        previous = None
        for number, command in enumerate(trace.commands, 1):
            yield from self._command(f"call@{number}", command, previous)
            previous = command
        for message in trace.messages:
            yield {
                "type": "console",
                "messageType": "error",
                "text": clean(message.text),
                "location": {"url": "", "lineNumber": 0, "columnNumber": 0},
                "time": self._time(message.at),
                "pageId": _PAGE,
            }
        if trace.stderr:
            end = self._time(previous.ended if previous else trace.began)
            yield {"type": "stderr", "timestamp": end, "text": clean(trace.stderr)}
        if trace.error:
            yield {"type": "error", "message": clean(trace.error), "stack": []}

    def network(self) -> Iterator[_Event]:
        unknown = {"httpVersion": "", "cookies": [], "headers": [], "headersSize": -1, "bodySize": -1}
        for request in self._trace.requests:
            took = (request.ended - request.began) * 1000 if request.ended else -1
            response = {
                "status": request.status,
                "statusText": "",
                "redirectURL": "",
                "content": {"size": -1, "mimeType": self._clean(request.content_type) or "x-unknown"},
                **({"_failureText": self._clean(request.failure)} if request.failure else {}),
            }
            asked = {
                "method": self._clean(request.method),
                "url": self._clean(request.url),
                "queryString": [],
            }
            entry = {
                "pageref": _PAGE,
                "startedDateTime": datetime.fromtimestamp(request.began, UTC).isoformat(),
                "time": took,
                "request": asked | unknown,
                "response": response | unknown,
                "cache": {},
                "timings": {"send": -1, "wait": took, "receive": -1},
                "_monotonicTime": self._time(request.began),
                "_resourceType": request.kind,
            }
            yield {"type": "resource-snapshot", "snapshot": entry}

    def _command(self, call: str, command: TracedCommand, previous: TracedCommand | None) -> Iterator[_Event]:
        clean, (path, _, line) = self._clean, command.origin.rpartition(":")
        before = self._snapshot(call, "before", previous, command.began)
        after = self._snapshot(call, "after", command, command.ended)
        yield {
            "type": "before",
            "callId": call,
            "startTime": self._time(command.began),
            # The viewer fills in a title's {placeholders}, so the text goes in one.
            "title": "{command}",
            "params": {"command": clean(command.line)},
            "class": "skillcell",
            "method": "command",
            "pageId": _PAGE,
            "stack": [{"file": path, "line": int(line), "column": 1}] if path else [],
            "beforeSnapshot": before and f"before@{call}",
        }
        result = {"reply": clean(command.reply), "page": clean(command.url), "status": command.status}
        yield {
            "type": "after",
            "callId": call,
            "endTime": self._time(command.ended),
            "result": {key: value for key, value in result.items() if value},
            "afterSnapshot": after and f"after@{call}",
            **({"error": {"name": "Error", "message": clean(command.error)}} if command.error else {}),
        }
        yield from filter(None, [before, after])
        if after and (picture := command.picture):
            size = {"width": picture.width, "height": picture.height}
            at = self._time(command.ended)
            yield {"type": "screencast-frame", "pageId": _PAGE, "sha1": picture.name, "timestamp": at, **size}

    def _snapshot(self, call: str, phase: str, shown: TracedCommand | None, at: float) -> _Event | None:
        """The viewer draws a DOM. Ours is the picture that was taken after `shown`, and nothing else."""
        if not (shown and (picture := shown.picture) and picture.jpeg):
            return None
        image: list[object]
        if picture in self._drawn_in:
            image = [[self._snapshots - self._drawn_in[picture], 0]]  # Node 0 of that many snapshots ago.
        else:
            self._drawn_in[picture] = self._snapshots
            source = f"data:image/jpeg;base64,{base64.b64encode(picture.jpeg).decode()}"
            image = ["IMG", {"src": source, "style": "display: block"}]
        self._snapshots += 1
        snapshot = {
            "callId": call,
            "snapshotName": f"{phase}@{call}",
            "pageId": _PAGE,
            "frameId": _FRAME,
            "frameUrl": self._clean(shown.url),
            "isMainFrame": True,
            "doctype": "html",
            "html": ["HTML", {}, ["BODY", {"style": "margin: 0"}, image]],
            "viewport": {"width": picture.width, "height": picture.height},
            "timestamp": self._time(at),
            "collectionTime": 0,
            "resourceOverrides": [],
        }
        return {"type": "frame-snapshot", "snapshot": snapshot}

    def _time(self, moment: float) -> float:
        """In milliseconds, and above zero, which the viewer takes for no time at all."""
        return 1 + (moment - self._trace.began) * 1000
