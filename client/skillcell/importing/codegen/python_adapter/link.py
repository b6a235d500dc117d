"""Sending commands to a page and a frame, and turning their failures into Playwright's."""

import json
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from types import FrameType
from typing import Any, NoReturn

from .dialogs import DialogHandlers

_SKILL_FOLDER = __file__.rpartition("_adapter/")[0]
LONGEST_WAIT = 300_000
ANY_FRAME = ""  # In place of an iframe's selector, for `frame_locator()`.
# Playwright fails in these ways too, so a script may catch them. Any other, such as a refusal, ends the run.
_CATCHABLE = ("COMMAND_FAILED", "SITE_UNREACHABLE", "NOT_FOUND")


class PlaywrightFailure(Exception):
    @property
    def message(self) -> str:
        return str(self)


class PlaywrightTimeoutFailure(PlaywrightFailure):
    pass


class PageIsClosed(PlaywrightFailure):
    pass


def place_in_source(frames: Iterable[tuple[FrameType, int]]) -> str:
    """`frames` has the innermost first."""
    places = (
        f"{frame.f_code.co_filename.removeprefix(_SKILL_FOLDER)}, line {line}: "
        for frame, line in frames
        if frame.f_globals.get("__skillcell_source__")
    )
    return next(places, "")


def give_up(message: str) -> NoReturn:
    """Ends the run past any `except`, or the script would go on to a result that is not Playwright's."""
    print(place_in_source(traceback.walk_stack(sys._getframe())) + message, file=sys.stderr, flush=True)
    os._exit(1)


def unsupported(what: str) -> NoReturn:
    give_up(f"skillcell does not support {what}")


def milliseconds(timeout: float) -> int:
    """To Playwright, 0 means no limit."""
    return max(1, min(round(timeout or LONGEST_WAIT), LONGEST_WAIT))


def as_json(value: object) -> str:
    def pattern(one: object) -> dict[str, str]:
        if not isinstance(one, re.Pattern):
            raise TypeError(f"{one!r} is neither a string nor a regular expression")
        return {"regex": one.pattern, "flags": regex_flags(one)}

    return json.dumps(value, ensure_ascii=False, default=pattern)


def regex_flags(pattern: re.Pattern[str]) -> str:
    if pattern.flags & ~(re.IGNORECASE | re.MULTILINE | re.DOTALL | re.UNICODE):
        unsupported("regular expression flags other than IGNORECASE, MULTILINE and DOTALL")
    return "".join(letter for letter in "ims" if pattern.flags & re.RegexFlag[letter.upper()])


class CommandLink:
    def __init__(self, command: Callable[..., str], failure: type[Exception]) -> None:
        self._command, self._failure = command, failure
        self._in_frame: set[int] = set()
        self.dialogs = DialogHandlers(self.send, give_up)
        self.test_id_attribute = "data-testid"
        self.last_tab: int | None = None
        self.acted_on: list[int] = []
        self.downloads: list[str] = []
        self.assertions = 0
        self.failures: list[str] = []

    def send(self, name: str, *words: object, tab: int | None = None) -> str:
        try:
            return self._command(name, *words, tab=tab)
        except self._failure as error:
            said: Any = error
            if said.reason not in _CATCHABLE:
                give_up(str(error))
            if said.reason == "NOT_FOUND":
                raise PageIsClosed("The page has been closed") from None
            waited = said.message.startswith(("Operation timed out", "Expected "))
            raise (PlaywrightTimeoutFailure if waited else PlaywrightFailure)(said.message) from None

    def perform(
        self, tab: int, commands: Sequence[Sequence[object]], entering: Sequence[Sequence[object]] = ()
    ) -> str:
        """`entering` leads from the main frame to that of the commands. Gives the last reply."""
        self.last_tab = tab
        self.dialogs.prepare(tab)
        if tab in self._in_frame:
            self.send("frame", "main", tab=tab)
            self._in_frame.remove(tab)
        if entering:
            self._in_frame.add(tab)
        replies = [self.send(str(name), *words, tab=tab) for name, *words in (*entering, *commands)]
        self.dialogs.deliver(tab)
        return replies[-1]
