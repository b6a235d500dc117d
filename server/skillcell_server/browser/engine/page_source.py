"""Reads a page's markup without Playwright's helpers.

They are 450 kB of script, which each new document must be sent and must run before `content` or `ask`
can answer. A context's first tab has a shorter way: a DevTools session and an isolated world of its own.
"""

import asyncio
import json
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Frame, Page
from playwright.async_api import Error as PlaywrightError

from skillcell_server.browser.engine.page_scripts import ask, script

# Another process numbers its worlds anew, so a call that meets a navigation could land in a frame's.
_CALL = f"window === top && ((questions) => {{\n{script('source')}\nreturn questions; }})({{}})"


class _Shortcut:
    def __init__(self, page: Page, session: CDPSession, tab_id: str) -> None:
        self._session, self._tab_id = session, tab_id
        self._world: int | None = None
        self._arrivals = 0
        page.on("framenavigated", self._arrived)

    async def ask(self, question: str, argument: object) -> Any:
        """None if the page moved on meanwhile, or did not answer."""
        arrivals, world = self._arrivals, self._world
        with suppress(PlaywrightError):
            if world is None:
                wanted = {"frameId": self._tab_id, "worldName": "skillcell-source"}
                world = (await self._session.send("Page.createIsolatedWorld", wanted))["executionContextId"]
            expression = f"{_CALL}.{question}(document, {json.dumps(argument)})"
            reply = await self._session.send(
                "Runtime.evaluate", {"expression": expression, "contextId": world, "returnByValue": True}
            )
            if arrivals == self._arrivals and "exceptionDetails" not in reply:
                self._world = world
                return reply["result"].get("value") or None
        return None

    def _arrived(self, frame: Frame) -> None:
        if frame.parent_frame is None:
            self._world, self._arrivals = None, self._arrivals + 1


_shortcuts: dict[Page, _Shortcut] = {}


def open_shortcut(page: Page, session: CDPSession, tab_id: str) -> None:
    _shortcuts[page] = _Shortcut(page, session, tab_id)


def close_shortcut(page: Page) -> None:
    _shortcuts.pop(page, None)


async def whole_source(frame: Frame) -> str:
    return await _by_shortcut(frame, "wholeSource") or await frame.content()


async def small_source(frame: Frame, most: int, seconds: float) -> tuple[str, bool]:
    """The markup, or "" if it is longer than `most`, and whether all of it has come. Raises TimeoutError."""
    async with asyncio.timeout(seconds):
        answer = await _by_shortcut(frame, "smallSource", most) or await ask(frame, "smallSource", most)
    return answer[0], answer[1]


async def _by_shortcut(frame: Frame, question: str, argument: object = None) -> Any:
    shortcut = None if frame.parent_frame else _shortcuts.get(frame.page)
    return await shortcut.ask(question, argument) if shortcut else None
