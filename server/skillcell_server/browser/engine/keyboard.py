"""The one way to send keys to a page.

All contexts of a browser share its clipboard. A page can read that only when it gets a paste key or a
middle click, so neither is ever sent. A paste key inserts the session's own `clipboard` instead.
"""

import re
from typing import Self

from playwright.async_api import BrowserContext, Frame, Locator, Page

from skillcell_server.browser.engine.clipboard import Clipboard

_MODIFIER = re.compile(r"(Shift|Control|Alt|Meta)(Left|Right|OrMeta|Graph)?")


def _keys(chord: str) -> list[str]:
    """As Playwright splits it: a plus sign that follows nothing is a key."""
    return re.findall(r"(.[^+]*)\+?", chord, re.DOTALL)


def is_paste(chord: str) -> bool:
    """Playwright holds each key of a chord down while it presses the next, so their order is ignored."""
    keys = set(_keys(chord))
    held = {found[1] for key in keys if (found := _MODIFIER.fullmatch(key))}
    if keys & {"v", "V", "KeyV"} and held & {"Control", "Meta"}:
        return True
    # With Shift, the keypad's 0 is Insert.
    return "Paste" in keys or (bool(keys & {"Insert", "Numpad0"}) and "Shift" in held)


class Keyboard:
    def __init__(self) -> None:
        self.clipboard = Clipboard()
        self._maybe_down: dict[Page, list[str]] = {}

    @classmethod
    async def of(cls, context: BrowserContext, *, window: bool) -> Self:
        """For a context with no page yet. A person at a window has that browser and its clipboard alone."""
        keyboard = cls()
        if not window:
            await keyboard.clipboard.listen_to(context)
        return keyboard

    async def press(
        self, frame: Frame, chord: str, element: Locator | None = None, timeout_ms: float | None = None
    ) -> None:
        """`frame` has the focus. `element`, if given, gets it first."""
        page = frame.page
        await self._release(page)
        if is_paste(chord):
            await self.clipboard.paste(frame, chord, _keys(chord))
            return
        self._maybe_down[page] = [key for key in _keys(chord) if _MODIFIER.fullmatch(key)]
        await (element.press(chord, timeout=timeout_ms) if element else page.keyboard.press(chord))
        del self._maybe_down[page]

    async def type(self, page: Page, character: str) -> None:
        await self._release(page)
        await page.keyboard.type(character)

    async def insert(self, page: Page, text: str) -> None:
        """In place of what is selected, with no key pressed."""
        await page.keyboard.insert_text(text)

    async def _release(self, page: Page) -> None:
        """A chord that failed leaves its modifiers down, which would turn a plain V into a paste."""
        for modifier in self._maybe_down.get(page, ()):
            await page.keyboard.up(modifier)
        self._maybe_down.pop(page, None)
