"""Which actions wait for a person."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib.resources import files

from skillcell_server.policy.gate_words import Phrases, fold
from skillcell_server.policy.sites import Sites

_LISTS = ("triggers", "card_fields", "sensitive_sites")


class Cause(StrEnum):
    """Why an action is held, apart from trigger words, which stand for themselves."""

    CARD_FORM = "card-form"
    UNNAMED_SUBMIT = "unnamed-submit"
    SENSITIVE_SITE = "sensitive-site"
    ALERTDIALOG = "alertdialog"
    CONFIRM = "confirm"
    RESUBMIT = "resubmit"
    CONFIRM_EACH = "confirm-each"


@dataclass(frozen=True)
class FormField:
    name: str
    autocomplete: str = ""


@dataclass(frozen=True)
class Effect:
    """What an action would do, as far as the page shows it."""

    urls: Sequence[str]
    """Of the frame, and of those around it."""
    names: Sequence[str] = ()
    """Accessible names and visible text of all that would be activated."""
    submitter_names: Sequence[str] | None = None
    """None unless a button would submit a form."""
    submitted_fields: Sequence[FormField] = ()
    in_alertdialog: bool = False


class GateRules:
    def __init__(self, added: Mapping[str, object] | None = None) -> None:
        """The built-in lists plus `added`. Raises ValueError with what is wrong in it."""
        lists = _merged(_built_in_lists(), added or {})
        self.triggers = tuple(lists["triggers"])
        self._triggers = Phrases(self.triggers)
        self._card_fields = Phrases(lists["card_fields"])
        self._sensitive = Sites.of(lists["sensitive_sites"])

    def causes(self, effect: Effect) -> tuple[str, ...]:
        """Empty when the action may go ahead."""
        submitter = effect.submitter_names
        tests = {
            Cause.CARD_FORM: self._has_card_field(effect.submitted_fields),
            Cause.UNNAMED_SUBMIT: submitter is not None and not any(map(fold, submitter)),
            Cause.SENSITIVE_SITE: any(
                url.startswith("http") and self._sensitive.covers(url) for url in effect.urls
            ),
            Cause.ALERTDIALOG: effect.in_alertdialog,
        }
        return (*self._triggers.found_in(effect.names), *(cause.value for cause, met in tests.items() if met))

    def cause_named(self, text: str) -> str | None:
        """The cause as `causes` spells it, for a waiver that a person typed."""
        known = (*self.triggers, *(cause.value for cause in Cause))
        return next((cause for cause in known if fold(cause) == fold(text)), None)

    def _has_card_field(self, fields: Sequence[FormField]) -> bool:
        if any(token.startswith("cc-") for field in fields for token in field.autocomplete.lower().split()):
            return True
        return bool(self._card_fields.found_in(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f.name) for f in fields))


def causes_to_hold(
    rules: GateRules | None, effect: Effect | None, known: Sequence[Cause], *, confirm_each: bool
) -> tuple[str, ...]:
    """A replay has no rules, since it can harm no site."""
    found = (*(rules.causes(effect) if effect else ()), *(cause.value for cause in known)) if rules else ()
    return (*found, Cause.CONFIRM_EACH.value) if confirm_each else found


@cache
def _built_in_lists() -> Mapping[str, object]:
    return tomllib.loads((files(__package__) / "gate_lists.toml").read_text(encoding="utf-8"))


def _merged(*sources: Mapping[str, object]) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {key: [] for key in _LISTS}
    for source in sources:
        for key, entries in source.items():
            if key not in lists:
                raise ValueError(f"there is no list {key!r}; the lists are {', '.join(_LISTS)}")
            if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
                raise ValueError(f"{key} must be a list of strings")
            lists[key] += entries
    return lists
