"""A session's own clipboard. `copy.js` reports what its pages copy, and `paste.js` inserts that."""

import json
from contextlib import suppress

from playwright.async_api import BrowserContext, Frame

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.page_scripts import script

MAX_CLIPBOARD_CHARACTERS = 4 * 2**20


class Clipboard:
    def __init__(self) -> None:
        self._copied: str | None = "{}"  # None when it was too large.

    async def listen_to(self, context: BrowserContext) -> None:
        await context.expose_function("skillcellCopied", self._keep)
        # timers.js comes along, since each script of its own costs every session a round trip.
        await context.add_init_script(script("copy") + script("timers"))

    def empty(self) -> None:
        self._copied = "{}"

    def texts(self) -> dict[str, str]:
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

    async def paste(self, frame: Frame, chord: str, keys: list[str]) -> None:
        """The page gets the events of `chord`, which is made of `keys`."""
        data, is_v = self.texts(), bool({"v", "V", "KeyV"}.intersection(keys))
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
