"""Which words of a command are selectors. Pure."""

from dataclasses import dataclass
from enum import Enum, auto

from skillcell.errors import SkillcellError
from skillcell_server.browser.commands.command import Command
from skillcell_server.browser.commands.table import look_up
from skillcell_server.browser.page.elements import REF
from skillcell_server.browser.page.rows import RowField


class Purpose(Enum):
    CONTROL = auto()  # one element that is acted on, entered or waited for
    VALUE = auto()  # one element that is read
    ROWS = auto()
    FIELD = auto()
    NEXT = auto()


_READS = ("text", "html", "attrs", "css", "media", "inspect", "snapshot")
_SLOTS = {
    **dict.fromkeys(("SELECTOR", "FROM", "TO", "URL|SELECTOR", "--selector", "-s"), Purpose.CONTROL),
    **dict.fromkeys(("FIELD=SELECTOR", "NAME=SELECTOR"), Purpose.FIELD),
    "ROW_SELECTOR": Purpose.ROWS,
    "--next": Purpose.NEXT,
}


@dataclass(frozen=True)
class SelectorUse:
    command: str
    purpose: Purpose
    position: int  # among the command's words
    selector: str
    field: RowField | None = None

    @property
    def label(self) -> str:
        part = (
            self.field.name if self.field else {Purpose.ROWS: "rows", Purpose.NEXT: "next"}.get(self.purpose)
        )
        return f"{self.command} {part}" if part else self.command

    def spelt(self, selector: str) -> str:
        """With a field's `all:` and attribute."""
        if not (field := self.field):
            return selector
        return "all:" * field.is_list + selector + (f"@{field.attribute}" if field.attribute else "")

    def word(self, selector: str) -> str:
        return f"{self.field.name}={self.spelt(selector)}" if self.field else selector


def uses_in(command: Command) -> list[SelectorUse]:
    """A check's selectors are left out, since the checks judge the repair. So is `is`, which may say no."""
    try:
        row = look_up(command.name)
        args = row.syntax.parse(command.args)
    except SkillcellError:
        return []
    uses = []
    for slot, purpose in _SLOTS.items():
        for position in args.positions.get(slot, ()):
            word = command.args[position]
            field = RowField.parse(word) if purpose is Purpose.FIELD else None
            if (purpose is Purpose.FIELD and not field) or _is_no_selector(row.name, slot, word):
                continue
            kind = Purpose.VALUE if row.name in _READS else purpose
            uses.append(SelectorUse(row.name, kind, position, field.selector if field else word, field))
    return sorted(uses, key=lambda use: use.position)


def _is_no_selector(command: str, slot: str, word: str) -> bool:
    return (
        bool(REF.fullmatch(word))
        or command == "is"
        or (command, word) == ("frame", "main")
        or (command, slot) == ("screenshot", "SELECTOR")  # It may be the path.
        or (command == "download" and word.startswith(("http://", "https://", "/", "blob:", "data:")))
    )
