"""Judges a control by what stands around it, where its own words say too little or too much."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from skillcell_server.policy.gate_words import Phrases, fold

_MAX_LABEL_WORDS = 8
_SIGNED_ADDRESS = re.compile(r"[?&][^=&]*(token|nonce|csrf|sig|sesskey)[^=&]*=", re.IGNORECASE)
_CLEARS_FILTER = re.compile(r"\b(remover?|apagar|erase)( (all|this|os?))? filt(er|ro)s?\b")


@dataclass(frozen=True)
class Setting:
    """As setting.js reads it."""

    link: str | None = None  # The address of a link that shows no sign of a script.
    is_choice: bool = False
    in_filter: bool = False
    titles: Sequence[str] = ()  # Of a checkbox's row.
    submits: bool = False
    addresses: Sequence[str] = ()
    form_address: str = ""
    methods: Sequence[str] = ()
    sent: Sequence[Sequence[str]] = ()  # Names and values of hidden fields, and of the button.
    chosen: Sequence[str] = ()
    has_ticks: bool = False
    has_inputs: bool = False
    dialog: Sequence[str] = ()  # Its name and first line.
    headings: Sequence[str] = ()
    row: str = ""
    prose: str = ""


class SettingRules:
    def __init__(
        self, triggers: Sequence[str], forms: Mapping[str, list[str]], words: Mapping[str, str]
    ) -> None:
        spellings = [*((one, one) for one in triggers), *((f, one) for one in forms for f in forms[one])]
        self._cause_of = dict(spellings)
        self._phrases = Phrases(self._cause_of)
        self._words = {kind: set(fold(listed).split()) for kind, listed in words.items()}

    def excuses(self, names: Sequence[str], at: Setting) -> bool:
        """Whether the triggers in these names only name a page, a row or a filter."""
        if at.link:
            orders = any(self._is_command(name, int(bool(self._stated([name])))) for name in names)
            is_signed = _SIGNED_ADDRESS.search(at.link) or self._has(" ".join(names), "yes")
            return not (orders or is_signed) and not self._in_address(at.link, spare_words=1)
        rest = fold(" ".join(names))
        if at.in_filter and (at.is_choice or not rest):
            return True
        for title in sorted(at.titles, key=len, reverse=True):
            if self._found(title) and not self._is_command(title):
                rest = rest.replace(fold(title), "")
        return bool(self._found(*names)) and not self._found(_CLEARS_FILTER.sub("", rest))

    def causes(self, names: Sequence[str], at: Setting) -> list[str]:
        labels = [name for name in names if len(name.split()) <= _MAX_LABEL_WORDS]
        if (found := self._found(*labels)) and not self.excuses(labels, at):
            return found
        said = set(fold(" ".join(names)).split())
        if said and said <= self._words["refusing"] | self._words["filler"]:
            return []
        agrees = bool(said & self._words["yes"]) or self._only(said, "agreeing", "filler")
        is_plain = agrees or self._only(said, "agreeing", "neutral", "filler")
        sends = at.submits or is_plain
        addresses = [*at.addresses, *([at.form_address] if sends else [])]
        verbs = [cause for one in addresses for cause in self._in_address(one, 0 if at.link else 1)]
        verbs += self._found(*at.methods) + (self._in_fields(at.sent) if sends else [])
        found = [
            cause
            for cause in verbs
            if self._has(cause, "destructive") or (agrees and not self._has(cause, "noun"))
        ]
        if sends:  # In a filter, "Delete" is a kind of event to look for.
            orders = (one for one in at.chosen if self._has(one, "bulk") or self._is_command(one, 1))
            found += self._stated(
                one for one in orders if not at.in_filter or self._has(one, "bulk") or at.has_ticks
            )
        if is_plain and not at.in_filter:
            describes = agrees or not (at.has_inputs or self._has(" ".join(names), "saving"))
            headings = at.headings if said & self._words["yes"] else at.headings[:1]
            questions = [heading for heading in at.headings if "?" in heading]
            found += self._stated([*at.dialog, *questions, *([at.row, *headings] if describes else [])])
            found += self._stated([at.prose], warnings=True) if agrees or (describes and at.dialog) else []
        return list(dict.fromkeys(found))

    def in_prompt(self, message: str) -> list[str]:
        grave = [cause for cause in self._found(message) if self._has(cause, "destructive")]
        return list(dict.fromkeys(self._stated([message]) + grave))

    def _stated(self, texts: Iterable[str], warnings: bool = False) -> list[str]:
        """Triggers that open a sentence or stand in a question, and those that a warning is about."""
        found = []
        for sentence in re.findall(r"[^.!?\n\t]+\??", "\n".join(texts)):
            for phrase, before, after in self._phrases.around(sentence):
                cause = self._cause_of[phrase]
                is_noun = (
                    self._has(phrase, "noun")
                    and " " not in phrase
                    and after
                    and after[0] not in self._words["filler"]
                )
                is_asked = sentence.endswith("?") and not (
                    self._has(phrase, "noun") and before and before[-1] != "to"
                )
                warns = warnings and self._has(cause, "destructive") and self._has(sentence, "warning")
                if not is_noun and (not before or is_asked or warns):
                    found.append(cause)
        return found

    def _in_address(self, address: str, spare_words: int) -> list[str]:
        """By the last part of the path that is no id, and by the query."""
        path, _, query = re.sub(r"^\w+://[^/]*", "", address).replace("#", "/").partition("?")
        parts = [re.sub(r"\.(php|aspx?|jsp|do|cgi|html?)$", "", part) for part in unquote(path).split("/")]
        last = [part for part in parts if part and not re.search(r"[0-9]", part)][-1:]
        fields = [unquote(pair).partition("=")[::2] for pair in query.split("&")]
        return self._commands(last, spare_words) + self._in_fields(fields)

    def _in_fields(self, fields: Iterable[Sequence[str]]) -> list[str]:
        verbs = [
            value if self._has(name, "action_field") else name
            for name, value in fields
            if value not in ("", "0", "false")
        ]
        return self._commands(verbs, 1)

    def _commands(self, parts: Iterable[str], spare_words: int) -> list[str]:
        spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", part) for part in parts)
        return self._found(*(part for part in spaced if self._is_command(part, spare_words)))

    def _is_command(self, text: str, spare_words: int = 0) -> bool:
        """Whether it says little but the trigger, as "Delete my account" does and a title does not."""
        usual = self._words["filler"] | self._words["object"] | self._words["agreeing"]
        rests = ([*before, *after] for _, before, after in self._phrases.around(text))
        return any(
            sum(word.isalpha() and word not in usual for word in rest) <= spare_words for rest in rests
        )

    def _found(self, *texts: str) -> list[str]:
        return list(dict.fromkeys(self._cause_of[phrase] for phrase in self._phrases.found_in(texts)))

    def _has(self, text: str, kind: str) -> bool:
        return not self._words[kind].isdisjoint(fold(text).split())

    def _only(self, said: set[str], *kinds: str) -> bool:
        return bool(said - self._words["filler"]) and said <= set().union(
            *(self._words[kind] for kind in kinds)
        )
