"""The page of a sign-in or a handoff as a stream of pictures, with a mouse and a keyboard."""

import asyncio
import base64
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from playwright.async_api import BrowserContext, CDPSession, Error, Frame, Page

from skillcell.errors import SkillcellError
from skillcell.v1 import console_pb2
from skillcell.v1.console_pb2 import Pointer, ViewFrame, ViewInput
from skillcell_server.browser.engine.keyboard import Keyboard, is_paste

_MOST_TABS = 8
_INPUT_SECONDS = 10
_BUTTONS: tuple[Literal["left", "middle", "right"], ...] = ("left", "middle", "right")


class LiveView:
    """Shows the newest tab, so that an identity provider's pop-up takes over until it closes."""

    def __init__(
        self, context: BrowserContext, keyboard: Keyboard, most_tabs: int | None = _MOST_TABS
    ) -> None:
        self.is_closed = False
        self._context, self._keyboard, self._most_tabs = context, keyboard, most_tabs
        self._tabs: list[Page] = []
        self._cameras: list[CDPSession] = []
        self._pictures: dict[Page, ViewFrame] = {}
        self._changed = asyncio.Event()

    @property
    def page(self) -> Page | None:
        return self._tabs[-1] if self._tabs else None

    async def start(self, first: Page) -> None:
        """With this tab, and those that open from now on."""
        self._context.on("page", self._film)
        await self._film(first)

    def close(self) -> None:
        self.is_closed = True
        self._announce()

    async def stop_filming(self) -> None:
        """For a context that lives on."""
        self._context.remove_listener("page", self._film)
        for page in self._tabs:
            page.remove_listener("close", self._forget)
            page.remove_listener("framenavigated", self._announce)
        for camera in self._cameras:
            with suppress(Error):
                await camera.detach()

    async def frames(self) -> AsyncGenerator[ViewFrame, None]:
        """The page now, then after each change, until it is closed. A slow reader skips some."""
        while not self.is_closed:
            changed, page = self._changed, self.page
            if page and (picture := self._pictures.get(page)):
                picture.url = page.url
                yield picture
            await changed.wait()

    async def send(self, event: ViewInput) -> None:
        """A tab that closes or hangs under a click is the page's doing, and the person sees it."""
        with suppress(Error, TimeoutError, SkillcellError):
            if (page := self.page) and not self.is_closed:
                await asyncio.wait_for(self._perform(page, event), _INPUT_SECONDS)

    async def _perform(self, page: Page, event: ViewInput) -> None:
        if event.HasField("pointer"):
            await _point(page, event.pointer)
        elif event.key:
            await self._keyboard.press(await _focused_frame(page, event.key), event.key)
        elif len(event.text) == 1:  # Typed: code fields listen for the keys.
            await self._keyboard.type(page, event.text)
        elif event.text:
            await page.keyboard.insert_text(event.text)
        elif event.history == console_pb2.HISTORY_STEP_RELOAD:
            await page.reload(wait_until="commit")
        elif event.history == console_pb2.HISTORY_STEP_FORWARD:
            await page.go_forward(wait_until="commit")
        elif event.history == console_pb2.HISTORY_STEP_BACK:
            shown = page.url
            await page.go_back(wait_until="commit")
            if page.url == shown and len(self._tabs) > 1:
                await page.close()  # The only way out of a pop-up.

    async def _film(self, page: Page) -> None:
        with suppress(Error):  # It closed first.
            if page.is_closed() or (self._most_tabs and len(self._tabs) >= self._most_tabs):
                await page.close()
                return
            self._tabs.append(page)
            page.on("close", self._forget)
            page.on("framenavigated", self._announce)
            session = await self._context.new_cdp_session(page)
            self._cameras.append(session)
            session.on("Page.screencastFrame", partial(self._keep, page, session))
            await session.send("Page.startScreencast", {"format": "jpeg", "quality": 70})

    async def _keep(self, page: Page, session: CDPSession, frame: dict[str, Any]) -> None:
        self._pictures[page] = ViewFrame(
            image=base64.b64decode(frame["data"]),
            width=round(frame["metadata"]["deviceWidth"]),
            height=round(frame["metadata"]["deviceHeight"]),
        )
        self._announce()
        with suppress(Error):
            await session.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    def _forget(self, page: Page) -> None:
        self._tabs.remove(page)
        self._pictures.pop(page, None)
        self._announce()

    def _announce(self, _moved: Frame | None = None) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()


async def _focused_frame(page: Page, chord: str) -> Frame:
    """The browser finds it by itself for any key but a paste."""
    for frame in reversed(page.frames[1:] if is_paste(chord) else ()):
        if await frame.evaluate("document.hasFocus() && !document.activeElement?.matches('iframe, frame')"):
            return frame
    return page.main_frame


async def _point(page: Page, pointer: Pointer) -> None:
    await page.mouse.move(pointer.x, pointer.y)
    if pointer.kind == console_pb2.POINTER_KIND_WHEEL:
        await page.mouse.wheel(pointer.delta_x, pointer.delta_y)
    # The middle button would paste what any session has selected.
    elif pointer.kind != console_pb2.POINTER_KIND_MOVE and _BUTTONS[pointer.button] != "middle":
        press = page.mouse.down if pointer.kind == console_pb2.POINTER_KIND_DOWN else page.mouse.up
        await press(button=_BUTTONS[pointer.button], click_count=pointer.clicks or 1)
