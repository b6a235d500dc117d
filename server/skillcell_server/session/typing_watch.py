"""Learns what a person types in a live view, so that it can be hidden like a secret."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Page

from skillcell.v1.console_pb2 import ViewInput
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.frames import foreign_url
from skillcell_server.policy.sites import Sites

_LOOK_MS = 1000


def is_typing(event: ViewInput) -> bool:
    return bool(event.text or event.key)


class TypingWatch:
    """It goes by the keys and by the fields, since each misses something.

    A code may be spread over six fields, or be sent with its last key. A field may be edited anywhere, or
    reformat what it gets. Only finished values count: hiding each beginning would wreck ordinary text.
    """

    def __init__(self, sites: Sites, hide: Callable[[str], None]) -> None:
        self._sites, self._hide = sites, hide
        self._run = ""  # The keys since the last click or special key.
        self._characters = ""  # The runs of one character, as when each box of a code is clicked.
        self._values: list[str] = []
        self.frames: set[Frame] = set()

    async def before(self, page: Page, event: ViewInput) -> None:
        if event.text:
            self._run += event.text
        elif event.key == "Backspace":
            self._run = self._run[:-1]
        else:
            self._end_run()
        if is_typing(event):
            # The session can read no other frame.
            own = [frame for frame in page.frames if frame.url and not foreign_url(frame, self._sites)]
            self.frames.update(own)
            await _ask_each(own, "personTypes")

    async def after(self, event: ViewInput) -> None:
        if is_typing(event):
            values = [value for each in await _ask_each(self._live(), "personsValues") for value in each]
            if len(values) < len(self._values):  # The page has gone, and its fields with it.
                self._hide_values()
            self._values = values

    def hide_all(self) -> None:
        self._end_run()
        self._end_characters()

    async def mask_fields(self) -> None:
        await _ask_each(self._live(), "personLeaves")

    def _end_run(self) -> None:
        run, self._run = self._run, ""
        if len(run) == 1:
            self._characters += run
        elif run:
            self._end_characters()
            self._hide(run)
        self._hide_values()

    def _end_characters(self) -> None:
        self._hide(self._characters)
        self._characters = ""

    def _hide_values(self) -> None:
        for value in self._values:
            self._hide(value)
        self._hide("".join(value for value in self._values if len(value) == 1))

    def _live(self) -> list[Frame]:
        return [frame for frame in self.frames if not (frame.is_detached() or frame.page.is_closed())]


async def _ask_each(frames: list[Frame], question: str) -> list[Any]:
    async def ask_one(frame: Frame) -> Any:
        with suppress(PlaywrightError):  # It is between two pages.
            return await ask(frame, question, None, _LOOK_MS)
        return []

    return await asyncio.gather(*map(ask_one, frames))
