"""The elements that are most like a selector that matched nothing. They are only shown, never acted on."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.tab import Tab
from skillcell_server.secrets.redaction import Redactor

_SHOWN = 3
_LOOK_MS = 2000
_LEAST_LIKENESS = 0.6
_MOST_TERMS = 6
_LONGEST_TERM = 60
_LONGEST_LINE = 200
_TOKEN = re.compile(
    r"""(?P<quoted>"(?:[^"\\]|\\.)*"|'[^']*')|\b(?:text|label)=(?P<text>[^"'>][^>]*)|\brole=(?P<role>\w+)"""
    r"|(?:[#.@]|=/?)(?P<name>[^\W\d][\w-]*)|\[[\w-]+|:[\w-]+|[\w:]+=|(?P<tag>[a-zA-Z][\w-]*)"
)
_ROLES = {"a": "link", "select": "combobox", "textarea": "textbox", "tr": "row", "li": "listitem"}
_INPUT_ROLES = {"submit": "button", "button": "button", "checkbox": "checkbox", "radio": "radio"}
_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]*")


@dataclass(frozen=True)
class DescribedElement:
    tag: str
    attributes: Mapping[str, str]
    text: str = ""
    hidden: bool = False

    @property
    def names(self) -> list[str]:
        values = [value for key, value in self.attributes.items() if key != "class"]
        return [name for name in (*values, *self.attributes.get("class", "").split(), self.text) if name]

    @property
    def role(self) -> str:
        if self.tag == "input":
            usual = _INPUT_ROLES.get(self.attributes.get("type", ""), "textbox")
        else:
            usual = "heading" if re.fullmatch(r"h[1-6]", self.tag) else _ROLES.get(self.tag, self.tag)
        return self.attributes.get("role", usual)

    def line(self, likeness: Callable[[str], float]) -> str:
        """A selector for it, by the names that are most like those asked for, and then its text."""
        tests = [(value, _test(key, value)) for key, value in self.attributes.items() if key != "class"]
        tests += [(name, _test("class", name)) for name in self.attributes.get("class", "").split()]
        tests.sort(key=lambda test: (likeness(test[0]) < _LEAST_LIKENESS, test[1][0] != "#"))
        selector = self.tag + "".join(sorted((test for _, test in tests[:2]), key=lambda test: test[0]))
        text = json.dumps(self.text, ensure_ascii=False) if self.text else ""
        return " ".join(filter(None, [selector, text, "(hidden)" * self.hidden]))[:_LONGEST_LINE]


async def nearest_on(tab: Tab, selector: str, redactor: Redactor) -> list[str]:
    """Empty if the page does not answer. Secrets go before the ranking, whose order would betray them."""
    with suppress(PlaywrightError, SkillcellError):
        seen = await ask(tab.frame, "describedElements", {"secrets": redactor.spellings()}, _LOOK_MS)
        if tab.frame:  # Raises if the frame has moved to another site meanwhile.
            described = (_without_secrets(DescribedElement(**one), redactor.text) for one in seen)
            return await asyncio.to_thread(nearest, selector, described)
    return []


def nearest(selector: str, elements: Iterable[DescribedElement]) -> list[str]:
    terms, kind = _wanted(selector)

    @cache
    def likeness(term: str, name: str) -> float:
        return _likeness(term, _plain(name))

    def score(element: DescribedElement) -> float:
        by_term = [max((likeness(term, name) for name in element.names), default=0) for term in terms]
        # A selector ends with what it is after. The terms before that may name an ancestor.
        named = max([*(0.8 * one for one in by_term), *by_term[-1:]], default=0)
        is_kind = kind in (element.tag, element.role)
        if named < _LEAST_LIKENESS:
            return 0.3 * is_kind * (not element.hidden) * (kind not in ("div", "span"))
        return named + 0.2 * is_kind + 0.05 * sum(by_term) - 0.05 * element.hidden

    ranked = sorted(((score(one), one) for one in elements), key=lambda pair: -pair[0])[:_SHOWN]
    return [
        element.line(lambda name: max((likeness(term, name) for term in terms), default=0))
        for points, element in ranked
        if points > 0 and points > ranked[0][0] / 2
    ]


def _wanted(selector: str) -> tuple[list[str], str]:
    """The names and texts in a selector of any engine, and the last tag or role that it asks for."""
    terms, kind = [], ""
    for token in _TOKEN.finditer(selector):
        if token.lastgroup in ("tag", "role"):
            kind = token[token.lastgroup].lower()
        elif token.lastgroup and token[0][0] != "@":
            terms.append(_plain(token[token.lastgroup]))
    return [term for term in terms if term][-_MOST_TERMS:], kind


def _plain(name: str) -> str:
    """`submitButton`, `submit-button` and `Submit button` are all alike."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))[:_LONGEST_TERM]


def _likeness(term: str, name: str) -> float:
    words, others = set(term.split()), set(name.split())
    shared = {word for word in words & others if len(word) > 2}
    by_words = 0.55 + 0.4 * len(shared) / len(words | others) if shared else 0
    matcher = SequenceMatcher(None, term, name, autojunk=False)
    is_close = matcher.real_quick_ratio() >= _LEAST_LIKENESS and matcher.quick_ratio() >= _LEAST_LIKENESS
    return max(by_words, matcher.ratio() if is_close else 0)


def _test(key: str, value: str) -> str:
    if key in ("id", "class") and _IDENTIFIER.fullmatch(value):
        return ("#" if key == "id" else ".") + value
    return f"[{key}{'~' * (key == 'class')}={json.dumps(value, ensure_ascii=False)}]"


def _without_secrets(element: DescribedElement, redact: Callable[[str], str]) -> DescribedElement:
    attributes = {redact(key): redact(value) for key, value in element.attributes.items()}
    return DescribedElement(redact(element.tag), attributes, redact(element.text), element.hidden)
