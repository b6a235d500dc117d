"""CSS selectors, for style sheets and as Playwright applies them within an element.

The parser's own engine differs from both: in case, in scope, and in what it takes for a form's state.
"""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import NamedTuple

from skillcell.fetched import controls
from skillcell.fetched.tree import Document, Element, squeeze

_NAME = r"(?:[\w-]|[^\x00-\x7f]|\\[0-9a-fA-F]{1,6}\s?|\\.)+"
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_SIMPLE = re.compile(rf"(\*)|(::?|[.#]|)(?!-?\d)({_NAME})(\()?")
_ATTRIBUTE = re.compile(rf"\[\s*({_NAME})\s*(?:([~|^$*]?=)\s*({_STRING}|(?!-?\d){_NAME})\s*([iI]?)\s*)?\]")
_COMBINATOR = re.compile(r"\s*([>+~])\s*|\s+")
_NESTING = re.compile(rf"{_STRING}|\\.|[()\[\]]|>>|[,;]")
_ESCAPE = re.compile(r"\\([0-9a-fA-F]{1,6})\s?|\\(.)")
_NTH = re.compile(r"([+-]?\d*)n([+-]\d+)?|([+-]?\d+)")
_ANY_CASE = frozenset(
    [
        "accept",
        "accept-charset",
        "align",
        "alink",
        "axis",
        "bgcolor",
        "charset",
        "checked",
        "clear",
        "codetype",
        "color",
        "compact",
        "declare",
        "defer",
        "dir",
        "direction",
        "disabled",
        "enctype",
        "face",
        "frame",
        "hreflang",
        "http-equiv",
        "lang",
        "language",
        "link",
        "media",
        "method",
        "multiple",
        "nohref",
        "noresize",
        "noshade",
        "nowrap",
        "readonly",
        "rel",
        "rev",
        "rules",
        "scope",
        "scrolling",
        "selected",
        "shape",
        "target",
        "text",
        "type",
        "valign",
        "valuetype",
        "vlink",
    ]
)
_COMPARE: dict[str, Callable[[str, str], bool]] = {
    "=": lambda value, given: value == given,
    "~=": lambda value, given: given in re.findall(r"[^ \t\n\f\r]+", value),
    "|=": lambda value, given: value == given or value.startswith(f"{given}-"),
    "^=": lambda value, given: bool(given) and value.startswith(given),
    "$=": lambda value, given: bool(given) and value.endswith(given),
    "*=": lambda value, given: bool(given) and given in value,
}
_STATES: dict[str, Callable[[Element], bool]] = {
    "root": lambda one: one.index == 1,
    "empty": lambda one: not one.nodes,
    "link": lambda one: one.tag in ("a", "area") and "href" in one.attributes,
    "any-link": lambda one: one.tag in ("a", "area") and "href" in one.attributes,
    "checked": controls.is_checked,
    "disabled": controls.is_disabled,
}
# No page is in these states just after it has loaded.
_NEVER = frozenset({"hover", "active", "visited", "fullscreen", "modal", "popover-open", "host", "autofill"})
_FOCUS = frozenset({"focus", "focus-within", "focus-visible"})
_ID, _CLASS = 1 << 20, 1 << 10


class Unsupported(Exception):
    pass


class SearchScope(NamedTuple):
    bound: Element
    """Matches lie within it."""
    origin: Element | None = None
    """What `:scope` means, once the bound has been widened to take in its siblings."""


Test = Callable[[Element, SearchScope], bool]


class Compound:
    def __init__(self, combinator: str) -> None:
        self.combinator = combinator  # That leads to it.
        self.tests: list[Test] = []
        self.key = "*"  # The id, class or tag by which a style sheet files it.
        self.is_scope = False

    def fits(self, element: Element, scope: SearchScope) -> bool:
        for test in self.tests:  # noqa: SIM110 - A generator would double the time of a page's reading.
            if not test(element, scope):
                return False
        return True


class Selector:
    """One selector of a list. In a style sheet, what it cannot judge leaves it `unsure` and matching."""

    def __init__(self, text: str, document: Document, *, in_sheet: bool = False) -> None:
        self._document, self._in_sheet = document, in_sheet
        self.weight, self.unsure = 0, False
        text = f":scope {text}" if text.startswith((">", "+", "~")) else text
        self.compounds, at = [Compound("")], 0
        while at < len(text):
            if at and (found := _COMBINATOR.match(text, at)):
                self.compounds.append(Compound(found[1] or " "))
                at = found.end()
            else:
                at = self._add_simple(text, at)
        if not all(compound.tests for compound in self.compounds):
            raise Unsupported
        self._has_scope = any(compound.is_scope for compound in self.compounds)

    def matches(self, element: Element, scope: SearchScope) -> bool:
        return self._fits(element, len(self.compounds) - 1, self._widened(scope))

    def find(self, scope: SearchScope) -> list[Element]:
        first, *rest = self.compounds
        start, end, wide = scope.bound.index + 1, scope.bound.end, self._widened(scope)
        if wide is not scope:
            start, end = wide.bound.index + 1, wide.bound.end
            if first.is_scope and wide.origin:  # Else each row would search all the rows.
                sideways = [one.combinator for one in takewhile(lambda one: one.combinator in "+~", rest)]
                reach = wide.bound.children[wide.origin.place :][
                    : None if "~" in sideways else len(sideways) + 1
                ]
                start, end = (
                    (wide.origin.index, reach[-1].end) if wide.origin is scope.bound else (start, end)
                )
        return [one for one in self._document.elements[start:end] if self._fits(one, len(rest), wide)]

    def _widened(self, scope: SearchScope) -> SearchScope:
        if self._has_scope and scope.bound.parent and scope.bound.parent.tag:
            return SearchScope(scope.bound.parent, scope.origin or scope.bound)
        return scope

    def _fits(self, element: Element, position: int, scope: SearchScope) -> bool:
        compound, parent = self.compounds[position], element.parent
        if element is scope.bound or parent is None or not compound.fits(element, scope):
            return False
        if not position:
            return True
        others: Iterable[Element]
        if compound.combinator == " ":
            others = takewhile(lambda one: one is not scope.bound, parent.path())
        elif compound.combinator == ">":
            others = [parent]
        else:
            others = parent.children[
                max(element.place - 1, 0) if compound.combinator == "+" else 0 : element.place
            ]
        return any(self._fits(other, position - 1, scope) for other in others)

    def _add_simple(self, text: str, at: int) -> int:
        compound = self.compounds[-1]
        if found := _ATTRIBUTE.match(text, at):
            compound.tests.append(_attribute_test(*found.groups("")))
            self.weight += _CLASS
            return found.end()
        if not (found := _SIMPLE.match(text, at)):
            raise Unsupported
        mark, name, end = found[2], unescape(found[3] or ""), found.end()
        if mark == "::" or (found[4] and mark != ":") or (not mark and compound.tests):
            raise Unsupported
        if found[1]:
            compound.tests.append(lambda *_: True)
        elif mark == ":":
            argument = _until_closed(text[end:]) if found[4] else None
            compound.tests.append(self._pseudo_test(name.lower(), argument))
            end += 0 if argument is None else len(argument) + 1
        else:
            compound.tests.append(self._name_test(mark, name))
            compound.key = mark + name.lower()
        return end

    def _name_test(self, mark: str, name: str) -> Test:
        lower = name.lower()
        self.weight += {"#": _ID, ".": _CLASS, "": 1}[mark]
        if not mark:
            return lambda one, _: one.tag == lower or (not one.is_html and one.tag.lower() == lower)
        if self._document.has_quirks:
            if mark == "#":
                return lambda one, _: one.word("id") == lower
            return lambda one, _: lower in map(str.lower, one.classes)
        return (lambda one, _: one.get("id") == name) if mark == "#" else lambda one, _: name in one.classes

    def _pseudo_test(self, name: str, argument: str | None) -> Test:
        if argument is not None and name in ("not", "is", "where", "has"):
            return self._list_test(name, argument)
        self.weight += _CLASS
        if found := re.fullmatch(r"(first|last|only|nth|nth-last)-(child|of-type)", name):
            if (argument is None) != name.startswith("nth") and (
                test := _place_test(found[1], found[2], argument)
            ):
                return test
        elif argument is None and name in _STATES:
            return lambda one, _: _STATES[name](one)
        elif argument is None and name == "scope":
            self.compounds[-1].is_scope = True
            return lambda one, scope: one is scope.origin if scope.origin else one.index == 1
        elif (
            name == "has-text" and argument and re.fullmatch(_STRING, argument.strip()) and not self._in_sheet
        ):
            wanted = squeeze(unescape(argument.strip()[1:-1])).lower()
            return lambda one, _: wanted in matched_text(one).lower() and not is_unread(one)
        if not self._in_sheet:
            raise Unsupported
        takes_focus = name in _FOCUS and self._document.has_autofocus
        if (
            name in _NEVER
            or (name in _FOCUS and not takes_focus)
            or (name == "target" and "#" not in self._document.url)
        ):
            return lambda *_: False
        self.unsure = True
        if name in _FOCUS:
            return lambda one, _: any(
                "autofocus" in each.attributes for each in (one, *self._document.within(one))
            )
        return lambda *_: True

    def _list_test(self, name: str, argument: str) -> Test:
        inner = [Selector(part, self._document, in_sheet=self._in_sheet) for part in split(argument, ",")]
        self.weight += 0 if name == "where" else max(one.weight for one in inner)
        self.unsure |= any(one.unsure for one in inner)
        if name == "has":
            return lambda element, scope: any(one.find(SearchScope(element, scope.origin)) for one in inner)
        if name == "not":
            return lambda element, scope: (
                not any(one.matches(element, scope) for one in inner if not one.unsure)
            )
        return lambda element, scope: any(one.matches(element, scope) for one in inner)


def split(text: str, separator: str) -> list[str]:
    """At each separator that is outside quotes and brackets."""
    parts, depth, start = [], 0, 0
    for found in _NESTING.finditer(text):
        depth += (found[0] in "([") - (found[0] in ")]")
        if found[0] == separator and not depth:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: found[2] or chr(min(int(found[1], 16), 0x10FFFF)), text)


def is_unread(element: Element) -> bool:
    return (element.is_html and element.tag in ("script", "noscript", "style")) or any(
        one.tag == "head" for one in element.path()
    )


def matched_text(element: Element) -> str:
    """What Playwright's text selectors compare."""

    def whole(one: Element) -> str:
        if one.is_html and one.tag in ("script", "noscript", "style", "head"):
            return ""
        if one.tag == "input" and one.word("type") in ("submit", "button", "reset"):
            return one.get("value") or ""
        return "".join([node if isinstance(node, str) else whole(node) for node in one.nodes])

    return squeeze(whole(element).replace("\u200b", "").replace("\xad", ""))


def _until_closed(text: str) -> str:
    depth = 1
    for found in _NESTING.finditer(text):
        if not (depth := depth + (found[0] == "(") - (found[0] == ")")):
            return text[: found.start()]
    raise Unsupported


def _attribute_test(name: str, operator: str, given: str, any_case: str) -> Test:
    name, given = unescape(name), unescape(given[1:-1] if given[:1] in "\"'" else given)
    if not operator:
        return lambda one, _: one.get(name) is not None
    compare = _COMPARE[operator]

    def test(one: Element, _: SearchScope) -> bool:
        if (value := one.get(name)) is None:
            return False
        if any_case or (one.is_html and name.lower() in _ANY_CASE):
            return compare(value.encode().lower().decode(), given.encode().lower().decode())  # ASCII only.
        return compare(value, given)

    return test


def _place_test(which: str, among: str, argument: str | None) -> Test | None:
    formula = "".join((argument or "1").lower().split())
    if not (found := _NTH.fullmatch({"odd": "2n+1", "even": "2n"}.get(formula, formula))):
        return None
    step = 0 if found[3] else int(found[1] if found[1].strip("+-") else f"{found[1]}1")
    offset = int(found[2] or found[3] or 0)

    def test(one: Element, _: SearchScope) -> bool:
        assert one.parent
        siblings, place = one.parent.children, one.place
        if among == "of-type":
            siblings = [sibling for sibling in siblings if sibling.tag == one.tag]
            place = siblings.index(one)
        if which == "only":
            return len(siblings) == 1
        distance = (len(siblings) - place if which.endswith("last") else place + 1) - offset
        return distance % step == 0 and distance // step >= 0 if step else distance == 0

    return test
