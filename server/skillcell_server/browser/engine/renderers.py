"""Chromium's renderer processes: how much each holds, and which tab or worker it serves."""

import asyncio
import os
import re
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.async_api import CDPSession, Error

POLL_SECONDS = 0.1
_TRACE_SECONDS = 5
_TRACE = {
    "includedCategories": ["disabled-by-default-devtools.timeline"],
    "excludedCategories": ["*"],
    "traceBufferSizeInKb": 1024,
}
_SIZE = re.compile(rb"(?m)^(VmHWM|RssAnon|RssFile|RssShmem|VmSwap):\s*(\d+)")


@dataclass(frozen=True)
class Usage:
    """Bytes, without the program's own files."""

    now: int
    peak: int


class Renderers:
    """Those below one process, read from /proc. Chromium forks them all from its zygotes."""

    def __init__(self, ancestor: int) -> None:
        self.zygotes = [pid for pid in _descendants(ancestor) if _is_type(pid, "zygote")]
        self._known: set[int] = set()

    def usage(self) -> dict[int, Usage]:
        children = [pid for zygote in self.zygotes for pid in _pids(f"/proc/{zygote}/task/{zygote}/children")]
        self._known = {pid for pid in children if pid in self._known or _is_type(pid, "renderer")}
        return {pid: usage for pid in self._known if (usage := _usage(pid))}

    def kill(self, pids: set[int]) -> None:
        for pid in pids & self.usage().keys():  # A number may have passed to another process.
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)


def kill_those_over(limit: int) -> None:
    """For ever, beside a remote browser, which is restarted now and then. No session is known there."""
    while True:
        renderers = Renderers(os.getpid())
        for _ in range(round(1 / POLL_SECONDS)):
            time.sleep(POLL_SECONDS)
            if over := {pid for pid, use in renderers.usage().items() if use.peak > limit}:
                renderers.kill(over)


async def frame_processes(page_session: CDPSession) -> set[int]:
    """Those of a tab's frames, which its own workers share. Detaches the session."""
    started = await _trace(page_session, "TracingStartedInBrowser")
    frames = [frame for event in started for frame in event["args"]["data"].get("frames", ())]
    return {frame["processId"] for frame in frames if "processId" in frame}


async def worker_processes(browser_session: CDPSession) -> dict[str, int]:
    """By the worker's target id. Detaches the session."""
    started = await _trace(browser_session, "TracingSessionIdForWorker")
    return {event["args"]["data"]["workerId"]: event["pid"] for event in started}


async def _trace(session: CDPSession, name: str) -> list[dict[str, Any]]:
    """Only a trace names a page's process, and it does so even if the page is stuck in a script."""
    events: list[dict[str, Any]] = []
    complete = asyncio.Event()
    session.on("Tracing.dataCollected", lambda batch: events.extend(batch["value"]))
    session.on("Tracing.tracingComplete", lambda _: complete.set())
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(_TRACE_SECONDS):
            await session.send("Tracing.start", {"traceConfig": _TRACE})
            await session.send("Tracing.end")
            await complete.wait()
    with suppress(Error, TimeoutError):  # A stuck page never acknowledges it.
        await asyncio.wait_for(session.detach(), 0.1)
    return [event for event in events if event["name"] == name]


def _read(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:  # The process has ended.
        return b""


def _pids(path: str | Path) -> list[int]:
    return [int(word) for word in _read(path).split()]


def _descendants(pid: int) -> list[int]:
    children = []
    with suppress(OSError):
        children = [child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in _pids(file)]
    return [each for child in children for each in (child, *_descendants(child))]


def _is_type(pid: int, kind: str) -> bool:
    return f"--type={kind}".encode() in _read(f"/proc/{pid}/cmdline")


def _usage(pid: int) -> Usage | None:
    size = {name: int(kilobytes) * 1024 for name, kilobytes in _SIZE.findall(_read(f"/proc/{pid}/status"))}
    if b"RssAnon" not in size:
        return None
    now = size[b"RssAnon"] + size[b"RssShmem"] + size.get(b"VmSwap", 0)
    return Usage(now, max(now, size[b"VmHWM"] - size[b"RssFile"]))
