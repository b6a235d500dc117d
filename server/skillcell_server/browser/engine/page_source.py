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
        self._world: asyncio.Task[int | None] | None = None  # Of the latest document.
        page.on("framenavigated", self._arrived)

    async def ask(self, question: str, argument: object) -> Any:
        """None if the page moved on meanwhile, or did not answer."""
        making = self._world = self._world or asyncio.create_task(self._make_world())
        with suppress(PlaywrightError):
            if (world := await asyncio.shield(making)) is not None:
                expression = f"{_CALL}.{question}(document, {json.dumps(argument)})"
                reply = await self._session.send(
                    "Runtime.evaluate", {"expression": expression, "contextId": world, "returnByValue": True}
                )
                if making is self._world and "exceptionDetails" not in reply:
                    return reply["result"].get("value") or None
        if making is self._world:
            self._world = None
        return None

    async def _make_world(self) -> int | None:
        with suppress(Exception):  # Nobody may await this, and a dying driver raises a plain Exception.
            wanted = {"frameId": self._tab_id, "worldName": "skillcell-source"}
            return int((await self._session.send("Page.createIsolatedWorld", wanted))["executionContextId"])
        return None

    def _arrived(self, frame: Frame) -> None:
        """Nearly every page is read, so its world is made while it loads."""
        if frame.parent_frame is None:
            self._world = asyncio.create_task(self._make_world())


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
