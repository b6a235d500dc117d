"""Which actions wait for a person."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from skillcell_server.policy.gate_lists import built_in_lists, lists_with
from skillcell_server.policy.gate_setting import Setting, SettingRules
from skillcell_server.policy.gate_words import Phrases, fold
from skillcell_server.policy.sites import Sites


class Cause(StrEnum):
    """Why an action is held, apart from trigger words, which stand for themselves."""

    CARD_FORM = "card-form"
    UNNAMED_SUBMIT = "unnamed-submit"
    SENSITIVE_SITE = "sensitive-site"
    ALERTDIALOG = "alertdialog"
    CONFIRM = "confirm"
    RESUBMIT = "resubmit"
    CONFIRM_EACH = "confirm-each"


# These hold for a whole command, so one yes covers all the letters of a `type`, though not its Enter.
AMBIENT_CAUSES: frozenset[str] = frozenset({Cause.SENSITIVE_SITE, Cause.ALERTDIALOG, Cause.CONFIRM_EACH})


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
    setting: Setting = field(default_factory=Setting)


class GateRules:
    def __init__(self, added: Mapping[str, object] | None = None) -> None:
        """The built-in lists plus `added`. Raises ValueError with what is wrong in it."""
        built_in, lists = built_in_lists(), lists_with(added or {})
        self.triggers = tuple(dict.fromkeys([*lists["triggers"], *built_in["forms"]]))
        self._triggers = Phrases(lists["triggers"])
        self.setting = SettingRules(self.triggers, built_in["forms"], built_in["words"])
        self._card_fields = Phrases(lists["card_fields"])
        self._sensitive = Sites.of(lists["sensitive_sites"])

    def causes(self, effect: Effect, *, held_anyway: bool = False) -> tuple[str, ...]:
        """Empty when the action may go ahead.

        Stored grants and waivers name all of an action's causes. So the setting may excuse an action or
        hold one that has no other cause, and never changes the causes of one that is held anyway.
        """
        submitter = effect.submitter_names
        tests = {
            Cause.CARD_FORM: self._has_card_field(effect.submitted_fields),
            Cause.UNNAMED_SUBMIT: submitter is not None and not any(map(fold, submitter)),
            Cause.SENSITIVE_SITE: any(
                url.startswith("http") and self._sensitive.covers(url) for url in effect.urls
            ),
            Cause.ALERTDIALOG: effect.in_alertdialog,
        }
        met = [cause.value for cause in tests if tests[cause]]
        found = (*self._triggers.found_in(effect.names), *met)
        if held_anyway or set(met) - {Cause.UNNAMED_SUBMIT}:
            return found
        if found and not self.setting.excuses(effect.names, effect.setting):
            return found
        further = self.setting.causes(effect.names, effect.setting)
        return (found or tuple(further)) if further else ()

    def cause_named(self, text: str) -> str | None:
        """The cause as `causes` spells it, for a waiver that a person typed."""
        known = (*self.triggers, *(cause.value for cause in Cause))
        return next((cause for cause in known if fold(cause) == fold(text)), None)

    def _has_card_field(self, fields: Sequence[FormField]) -> bool:
        if any(token.startswith("cc-") for one in fields for token in one.autocomplete.lower().split()):
            return True
        return bool(self._card_fields.found_in(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f.name) for f in fields))


def causes_to_hold(
    rules: GateRules | None, effect: Effect | None, known: Sequence[Cause], *, confirm_each: bool
) -> tuple[str, ...]:
    """A replay has no rules, since it can harm no site."""
    seen = rules.causes(effect, held_anyway=confirm_each) if rules and effect else ()
    found = (*seen, *(cause.value for cause in known)) if rules else ()
    return (*found, Cause.CONFIRM_EACH.value) if confirm_each else found
