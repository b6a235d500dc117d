"""What `select`, `check` and `uncheck` chose, and whether a write carries it. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from skillcell_server.browser.outcomes.seen_writes import SeenWrite, json_or_none

CHECKED, UNCHECKED = "checked", "unchecked"

_ON = frozenset({"on", "true", "1", "yes", "y", "checked"})
_OFF = frozenset({"off", "false", "0", "no", "n"})
_DEEPEST = 20

SentValues = dict[str, list[str]]


@dataclass(frozen=True)
class ChosenValue:
    kind: str  # select, radio or checkbox
    selector: str
    words: Sequence[str]
    """Those given to `select`, or else CHECKED or UNCHECKED."""
    name: str
    """The control's `name`, which a control that a script reads may lack."""
    hint: str
    """Its id and its label."""
    options: Sequence[Sequence[str]]
    """The value and the label of each option that was chosen, or of the box."""
    page: str = ""

    @property
    def control(self) -> tuple[str, ...]:
        value = self.options[0][0] if self.kind == "checkbox" else ""
        return (self.page, self.name, value) if self.name else (self.page, self.selector)

    @property
    def is_plain_box(self) -> bool:
        """It is on or off, and has no value that tells it from the other boxes of a group."""
        return self.kind == "checkbox" and self.options[0][0].casefold() in {*_ON, ""}

    def is_named(self, field: str) -> bool:
        name = field_pattern(self.name)
        return bool(name) and (field == name or field.endswith(f".{name}"))

    def is_in(self, values: Sequence[str]) -> bool:
        sent = {value.strip().casefold() for value in values}
        if self.kind != "checkbox":
            return all(_is_sent(value, label, sent) for value, label in self.options)
        value, label = self.options[0]
        is_on = "true" in sent or (bool(sent & _ON) if self.is_plain_box else _is_sent(value, label, sent))
        return is_on == (CHECKED in self.words)


def _is_sent(value: str, label: str, sent: set[str]) -> bool:
    value, label = value.strip().casefold(), label.strip().casefold()
    # A label that is a number may be another option's value.
    if value in sent or (label and not label.isdigit() and label in sent):
        return True
    if not value:
        return sent <= {"null"}
    return ("true" in sent and value in _ON) or ("false" in sent and value in _OFF)


def field_pattern(name: str) -> str:
    """A field with a number in its name may have another next time."""
    return re.sub(r"\d+", "*", name)


def sent_values(write: SeenWrite) -> SentValues:
    """By field. In JSON, `a.b` is member b of member a, and a list's items share its name."""
    found: SentValues = defaultdict(list)

    def add(name: str, value: object, depth: int) -> None:
        if isinstance(value, str) and value.startswith(("{", "[")):
            value = inner if (inner := json_or_none(value)) is not None else value
        if isinstance(value, dict) and depth:
            for key, child in value.items():
                add(f"{name}.{key}".lstrip("."), child, depth - 1)
        elif isinstance(value, list) and depth:
            found[name] += []
            for child in value:
                add(name, child, depth - 1)
        else:
            found[name].append("null" if value is None else str(value))

    for field in write.write.fields:
        add(field.name, field.value, _DEEPEST)
    if isinstance(batch := json_or_none(write.body), list):
        add("", batch, _DEEPEST)
    return dict(found)


def latest(choices: Iterable[ChosenValue]) -> list[ChosenValue]:
    """The last choice of each control, in the order in which they were made."""
    last: dict[tuple[str, ...], ChosenValue] = {}
    for choice in choices:
        last.pop(choice.control, None)
        last[choice.control] = choice
    return list(last.values())


def carries(sent: SentValues, field: str, word: str, choices: Sequence[ChosenValue]) -> bool | None:
    """Whether the field holds what was chosen by that word. None if nothing was."""
    fitting = [one for one in choices if word in one.words]
    if named := [one for one in fitting if one.is_named(field)]:
        # All the controls of that name, as in a group of boxes.
        group = [one for one in choices if one.is_named(field) and one.page == named[-1].page]
        return all(one.is_in(_values(sent, field, one.name)) for one in group)
    if word in (CHECKED, UNCHECKED) and any(one.is_named(field) and one.kind != "select" for one in choices):
        return False  # A click left the box the other way.
    if not fitting:
        return None
    values = _values(sent, field)
    if not any(field_pattern(name) == field for name in sent):
        return False
    group = [one for one in fitting if one.kind == "checkbox" and not one.is_plain_box]
    if group and not {value.casefold() for value in values} & {"true", "false"}:
        return all(one.is_in(values) for one in group if one.page == group[-1].page)
    return any(one.is_in(values) for one in fitting)


def _values(sent: SentValues, field: str, ending: str = "") -> list[str]:
    names = (name for name in sent if field_pattern(name) == field and name.endswith(ending))
    return [value for name in names for value in sent[name]]
