"""Which field of a write carried what a step chose. Pure."""

import re
from collections.abc import Collection, Sequence

from skillcell_server.browser.outcomes.choices import (
    UNCHECKED,
    ChosenValue,
    SentValues,
    carries,
    field_pattern,
)

# A shorter value, or a number, may stand in some other field by chance.
_TELLING_VALUE = re.compile(r"(?!true$|false$|yes$|off$)(?=.*[^\W\d]).{3,}", re.IGNORECASE)


def field_of(
    choice: ChosenValue,
    choices: Sequence[ChosenValue],
    sent: SentValues,
    taken: Collection[str],
    *,
    is_form: bool,
) -> str:
    """Empty if none did, or if it cannot be told which."""
    word = choice.words[0]
    names = [name for name in dict.fromkeys(map(field_pattern, sent)) if name and "=" not in name]
    if named := [name for name in names if choice.is_named(name)]:
        return next((name for name in named if carries(sent, name, word, choices)), "")
    holding = [
        name
        for name in names
        if not any(other.is_named(name) for other in choices)
        and carries(sent, name, word, choices)
        and _holds(choice, [v for key, values in sent.items() if field_pattern(key) == name for v in values])
    ]
    hints = _words(f"{choice.name} {choice.hint}")
    alike = [name for name in holding if _words(name.rpartition(".")[2]) & hints]
    is_telling = choice.kind != "checkbox" and all(_TELLING_VALUE.fullmatch(v) for v, _ in choice.options)
    # A form sends its controls by their names, and leaves out a box that is not checked.
    if len(alike) != 1 and word == UNCHECKED and choice.name and "=" not in choice.name:
        return field_pattern(choice.name)
    free = [name for name in holding if name not in taken] or holding * (choice.kind == "checkbox")
    found = alike or (free if is_telling or not is_form else [])
    return found[0] if len(found) == 1 or (found and is_telling) else ""


def _holds(choice: ChosenValue, values: Sequence[str]) -> bool:
    """Nearly every field lacks an unchecked box's value, so only one that says "off" counts for it."""
    if UNCHECKED in choice.words and choice.kind == "checkbox":
        return bool(values) and all(value.casefold() in ("false", "0", "off", "no") for value in values)
    return bool(values) and choice.is_in(values)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))
