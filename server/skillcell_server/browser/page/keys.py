"""What a key can do to the element that has the focus."""

import re
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError

_MODIFIER = re.compile(r"((?:Shift|Control|Alt|Meta)(?:Left|Right)?|ControlOrMeta)\+(?=.)", re.DOTALL)
_KINDS = {
    **dict.fromkeys(("Enter", "NumpadEnter", "\n", "\r"), "enter"),
    **dict.fromkeys(("Space", " "), "space"),
    "Tab": "tab",
    "Escape": "escape",
}


@dataclass(frozen=True)
class Keystroke:
    modifiers: tuple[str, ...]
    name: str

    @classmethod
    def parse(cls, text: str) -> "Keystroke":
        modifiers = []
        while found := _MODIFIER.match(text):
            modifiers.append(found[1])
            text = text[found.end() :]
        # Playwright would press each key of `Tab+Enter`, and only one of them would have been judged.
        if not text or (text != "+" and "+" in text):
            raise SkillcellError(
                Reason.BAD_USAGE,
                "Usage: browse press KEY",
                "give one key, after any of Shift+ Control+ Alt+ Meta+",
            )
        return cls(tuple(modifiers), text)

    def __str__(self) -> str:
        return "+".join((*self.modifiers, self.name))

    @property
    def kind(self) -> str:
        kind = _KINDS.get(self.name, "other")
        is_chord = any(not held.startswith("Shift") for held in self.modifiers)
        return "chord-enter" if kind == "enter" and is_chord else kind

    @property
    def writes_text(self) -> bool:
        return self.character is not None and self.kind != "enter"

    @property
    def character(self) -> str | None:
        found = re.fullmatch(r"(?:Key|Digit|Numpad)?(.)", self.name, re.DOTALL)
        return found[1] if found else None
