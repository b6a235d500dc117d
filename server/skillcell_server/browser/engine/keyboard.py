"""The one way to send keys to a page, and the session's own clipboard.

All contexts of a browser share its clipboard. A page can read that only when it gets a paste key or a
middle click, so neither is ever sent. `copy.js` reports what a session copies, and a paste key inserts that.
"""

import json
import re
from contextlib import suppress
from typing import Self

from playwright.async_api import BrowserContext, Frame, Locator, Page

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.page_scripts import script

MAX_CLIPBOARD_CHARACTERS = 4 * 2**20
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
        self._copied: str | None = "{}"  # None when it was too large.
        self._maybe_down: dict[Page, list[str]] = {}

    @classmethod
    async def of(cls, context: BrowserContext, *, window: bool) -> Self:
        """For a context with no page yet. A person at a window has that browser and its clipboard alone."""
        keyboard = cls()
        if not window:
            await context.expose_function("skillcellCopied", keyboard._keep)
            await context.add_init_script(script("copy"))
        return keyboard

    def clipboard(self) -> dict[str, str]:
        """Text by media type."""
        if self._copied is None:
            raise SkillcellError(
                Reason.TOO_LARGE,
                f"Nothing was pasted: a session's clipboard holds {MAX_CLIPBOARD_CHARACTERS:,} characters",
                "copy less at once",
            )
        with suppress(ValueError, RecursionError, AttributeError):  # A page can report anything.
            return {kind: text for kind, text in json.loads(self._copied).items() if isinstance(text, str)}
        return {}

    async def press(
        self, frame: Frame, chord: str, element: Locator | None = None, timeout_ms: float | None = None
    ) -> None:
        """`frame` has the focus. `element`, if given, gets it first."""
        page = frame.page
        await self._release(page)
        if is_paste(chord):
            await self._paste(frame, chord)
            return
        self._maybe_down[page] = [key for key in _keys(chord) if _MODIFIER.fullmatch(key)]
        await (element.press(chord, timeout=timeout_ms) if element else page.keyboard.press(chord))
        del self._maybe_down[page]

    async def type(self, page: Page, character: str) -> None:
        await self._release(page)
        await page.keyboard.type(character)

    async def _release(self, page: Page) -> None:
        """A chord that failed leaves its modifiers down, which would turn a plain V into a paste."""
        for modifier in self._maybe_down.get(page, ()):
            await page.keyboard.up(modifier)
        self._maybe_down.pop(page, None)

    async def _paste(self, frame: Frame, chord: str) -> None:
        data, is_v = self.clipboard(), bool({"v", "V", "KeyV"}.intersection(_keys(chord)))
        key = {
            **({"key": "v", "code": "KeyV", "keyCode": 86} if is_v else {"key": "Insert", "keyCode": 45}),
            "ctrlKey": "Control" in chord,
            "shiftKey": "Shift" in chord,
        }
        if is_v and "Shift" in chord:
            data = {"text/plain": data.get("text/plain", "")}
        await frame.evaluate(script("paste"), {"data": data, "key": key})

    def _keep(self, copied: object = None, *_: object) -> None:
        if isinstance(copied, str):
            self._copied = copied if len(copied) <= MAX_CLIPBOARD_CHARACTERS else None
