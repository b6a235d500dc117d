"""Reads a command's arguments by its usage line, so the docs and the parser cannot differ.

In a usage line `NAME` is required, `[NAME]` optional, `NAME...` takes the rest, `[--flag]` is a
switch and `[--flag VALUE]` takes a value. `[--flag VALUE...]` may be given several times.
`[-f|--flag]` has two spellings, and goes by the first.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from skillcell.errors import Reason, SkillcellError

_USAGE_ITEM = re.compile(r"\[[^\]]+\]|\S+")
_LOOKS_LIKE_FLAG = re.compile(r"--?[A-Za-z][\w-]*")


@dataclass
class Arguments:
    """Values by the name that the usage line gives them."""

    usage: str
    given: Sequence[str]
    positions: dict[str, list[int]] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.positions

    def __getitem__(self, name: str) -> str:
        return " ".join(self.all(name))

    def get(self, name: str) -> str | None:
        return " ".join(self.all(name)) if name in self else None

    def all(self, name: str) -> list[str]:
        return [self.given[position] for position in self.positions.get(name, ())]

    def positions_of(self, names: Collection[str]) -> set[int]:
        return {position for name in names for position in self.positions.get(name, ())}

    def number(self, name: str, default: int, low: int, high: int) -> int:
        if name not in self:
            return default
        if not re.fullmatch(r"[0-9]{1,10}", self[name]) or not low <= int(self[name]) <= high:
            raise self.misuse(f"{name} must be a whole number from {low} to {high}")
        return int(self[name])

    def misuse(self, cause: str) -> SkillcellError:
        return SkillcellError(Reason.BAD_USAGE, f"Usage: browse {self.usage}", cause)


class Syntax:
    def __init__(self, usage: str, has_no_flags: Callable[[Sequence[str]], bool] | None = None) -> None:
        self.usage = usage
        self._has_no_flags = has_no_flags
        self.name, *items = _USAGE_ITEM.findall(usage)
        self._flags: dict[str, tuple[str, bool]] = {}  # By spelling: its name, and whether it takes a value.
        self._repeatable: set[str] = set()
        self._slots: list[str] = []
        self._required = 0
        self._open_ended = False
        for item in items:
            name, _, value = item.strip("[]").partition(" ")
            if name.startswith("-"):
                spellings = name.split("|")
                self._flags |= dict.fromkeys(spellings, (spellings[0], bool(value)))
                self._repeatable |= {spellings[0]} if value.endswith("...") else set()
                continue
            self._slots.append(name.removesuffix("..."))
            self._open_ended = name.endswith("...")
            self._required += not item.startswith("[")

    def parse(self, given: Sequence[str]) -> Arguments:
        arguments = Arguments(self.usage, given)
        plain = self._take_flags(arguments)
        if len(plain) < self._required:
            raise arguments.misuse(f"{self._slots[len(plain)]} is missing")
        if len(plain) > len(self._slots) and not self._open_ended:
            raise arguments.misuse("too many arguments; a value with spaces must be one argument")
        for index, position in enumerate(plain):
            slot = self._slots[min(index, len(self._slots) - 1)]
            arguments.positions.setdefault(slot, []).append(position)
        return arguments

    def _take_flags(self, arguments: Arguments) -> list[int]:
        """Returns the positions that are left. To a command with no flags, `--x` is just text."""
        if self._has_no_flags and self._has_no_flags(arguments.given):
            return list(range(len(arguments.given)))
        plain = []
        remaining = iter(enumerate(arguments.given))
        for position, word in remaining:
            name, takes_value = self._flags.get(word, ("", False))
            if not name:
                if self._flags and _LOOKS_LIKE_FLAG.fullmatch(word):
                    raise arguments.misuse(f"there is no flag {word[:40]}")
                plain.append(position)
            elif not takes_value:
                arguments.positions[name] = []
            elif value := next(remaining, None):
                earlier = arguments.positions.get(name, []) if name in self._repeatable else []
                arguments.positions[name] = [*earlier, value[0]]
            else:
                raise arguments.misuse(f"{word} needs a value")
        return plain
