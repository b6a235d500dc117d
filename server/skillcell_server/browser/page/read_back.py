"""Compares what fields hold after an action with what the action was to put there."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.failures import failed

_MAX_SHOWN_LENGTH = 100
_MAX_DRAWN_LINES = 30
"""An editor may draw only the lines that are in view."""
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_AMOUNT = re.compile(r"[^0-9]*([0-9](?:[0-9.,\s]*[0-9])?)[^0-9]*")
_FORMATS = {
    "date": "YYYY-MM-DD, such as 2030-12-25",
    "time": "HH:MM in 24 hours, such as 18:30",
    "datetime-local": "YYYY-MM-DDTHH:MM, such as 2030-12-25T18:30",
    "month": "YYYY-MM, such as 2030-12",
    "week": "YYYY-Www, such as 2030-W52",
    "color": "#rrggbb, such as #ff8800",
    "range": "a number within its limits and steps",
}


@dataclass(frozen=True)
class FieldState:
    kind: str
    """`text`, `rich` for an editor, `relay` for an unseen field, or an input type with a fixed format."""
    value: str
    before: str
    near: str
    """The text around the field, where a page may have turned what was typed into tags."""
    near_before: str
    spread: Sequence[str]
    """The values of this box and of the short ones after it."""
    private: bool
    checked: bool | None
    chosen: Sequence[str]


async def read_back(frame: Frame) -> list[FieldState]:
    """The watched fields that are still on the page."""
    with suppress(PlaywrightError):
        return [FieldState(**state) for state in await ask(frame, "readBack")]
    return []


def cannot_fill(selector: str, problem: str) -> SkillcellError:
    if problem in _FORMATS:
        return failed(
            f"{selector} is a {problem} field, which takes {_FORMATS[problem]}", "nothing was changed"
        )
    return failed(f"{selector} is not a field that can take the focus", "a dialog may be in front of it")


def check_filled(selector: str, text: str, field: FieldState, redact: Callable[[str], str]) -> str:
    """What the reply must add. Raises if the field lacks the text."""
    if field.kind == "relay" or field.value.split() == text.split():
        return ""
    holds = _holding(field, redact)
    if not field.private and _same_but_for_form(text, field):
        return f" ({holds})"
    is_spread = any("".join(field.spread[:count]) == text for count in range(2, len(field.spread) + 1))
    is_long = field.kind == "rich" and text.count("\n") > _MAX_DRAWN_LINES and field.value != field.before
    if is_spread or is_long or _became_tags(text, field):
        return ""
    hint = "it may limit, reformat or refuse the text. `type` suits a mask, or a box for each digit"
    raise failed(
        f"{selector} did not take the text: {holds}",
        f"it takes {_FORMATS[field.kind]}" if field.kind in _FORMATS else hint,
    )


def check_typed(text: str, fields: Sequence[FieldState], redact: Callable[[str], str]) -> str:
    """Likewise for keys, which may have gone to several fields, and beside text that was there."""
    if not fields or any(field.kind == "relay" for field in fields):
        return ""
    last, held = fields[-1], "".join(field.value for field in fields)
    holds = _holding(last, redact) if len(fields) == 1 else f"it went to {len(fields)} fields"
    if text.strip() in held:
        return ""
    if last.kind in _FORMATS:
        fits = bool(last.value)  # Its keys follow the locale's order, and its value does not.
    elif last.kind == "rich":
        fits = last.value != last.before  # An editor turns "1. " into a list.
    else:
        fits = not last.private and _letters(text) in _letters(held) and not _changed_number(text, held)
    if fits:
        return f" ({holds})"
    if _became_tags(text, last):
        return ""
    raise failed(
        f"Not all of the text arrived: {holds}",
        "the field may limit or refuse it, or the page moved the focus; `snapshot` shows the fields",
    )


def _holding(field: FieldState, redact: Callable[[str], str]) -> str:
    if field.private:
        return "the field holds other text"
    value = " ".join(redact(field.value).split())
    cut = "…" if len(value) > _MAX_SHOWN_LENGTH else ""
    return f'the field holds "{value[:_MAX_SHOWN_LENGTH]}{cut}"' if value else "the field is empty"


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _changed_number(text: str, value: str) -> bool:
    """12.5 is neither 125 nor $1.25, and -3 is not 3. The point may be a comma."""
    amount = _AMOUNT.fullmatch(value)
    if not (amount and _NUMBER.fullmatch(text)) or text.isdigit() or _letters(amount[1]) != _letters(text):
        return False
    sign = "-" if re.search("[-−]", value) else ""
    readings = (re.sub(f"[^0-9{point}]", "", amount[1]).replace(",", ".") for point in ".,")
    return not any(_NUMBER.fullmatch(one) and Decimal(sign + one) == Decimal(text) for one in readings)


def _same_but_for_form(text: str, field: FieldState) -> bool:
    value = field.value
    if field.kind in ("time", "datetime-local"):
        return bool(value) and _letters(text.replace(" ", "T")).startswith(_letters(value))
    are_decimals = "." in text + value and _NUMBER.fullmatch(text) and _NUMBER.fullmatch(value)
    if are_decimals and Decimal(text) == Decimal(value):
        return True
    return _letters(text) == _letters(value) and not _changed_number(text, value) and bool(value)


def _became_tags(text: str, field: FieldState) -> bool:
    """A field for tags empties itself at each comma or space, and shows the word beside it."""
    *tags, rest = re.split(r"[,;\s]+", text)
    shown = all(field.near.count(tag) > field.near_before.count(tag) for tag in tags if tag)
    return any(tags) and shown and field.value.strip() == rest
