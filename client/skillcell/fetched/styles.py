"""How a page's elements would be drawn, as far as that can be told with no layout.

A property has a set of values that it may have. A question about it has the answer None if they disagree.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property, wraps
from typing import Any, TypeVar

from skillcell.fetched.colours import same_colour
from skillcell.fetched.faults import Unreadable
from skillcell.fetched.sheets import Declaration, LoadSheet, Sheets
from skillcell.fetched.style_values import UNKNOWN, value_for
from skillcell.fetched.tree import Document, Element

Maybe = bool | None
_Answer = TypeVar("_Answer")

_DISPLAYS = {
    "none": "base basefont datalist head link meta noembed noframes param rp script style template title",
    "block": "address article aside blockquote body center dd details dialog dir div dl dt fieldset"
    " figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu"
    " nav ol optgroup option p plaintext pre search section summary ul xmp frameset frame",
    "table": "table caption col colgroup tbody tfoot thead tr",
    "table-cell": "td th",
    "inline-block": "button input marquee meter progress select textarea ruby rt",
    "contents": "slot",
}
_DISPLAY_OF = {tag: display for display, tags in _DISPLAYS.items() for tag in tags.split()}
_REPLACED = ("br", "wbr", "img", "input", "select", "textarea", "object", "embed", "iframe", "video", "audio")
_PADDED = ("td", "th", "option", "button", "fieldset", "legend", "dialog")
_SPACED = {
    "padding-left": ("ul", "ol", "menu", "dir", *_PADDED),
    "padding-right": _PADDED,
    "margin-left": ("dd", "blockquote", "figure", "fieldset"),
    "margin-right": ("blockquote", "figure", "fieldset"),
}
_INITIAL = {
    **{"visibility": "visible", "font-size": "16px", "color": "black", "pointer-events": "auto"},
    **{"display": "inline", "opacity": "1", "position": "static", "background-color": "transparent"},
}
_INHERITED = ("visibility", "font-size", "color", "pointer-events", "line-height")
_VARIABLE = re.compile(r"var\(\s*(--[^\s,()]+)\s*(?:,((?:[^()]|\((?:[^()]|\([^()]*\))*\))*))?\)")
_LENGTH = re.compile(r"([+-]?\d*\.?\d+)([a-z%]*)")
_CLIPPED_AWAY = r"inset\((50%|100%)( \1){0,3}\)"
_SIZES = ("width", "height", "max-width", "max-height", "line-height", "scale")
# The attributes that `_default` and the questions look at.
_STYLING = frozenset({
    "style", "hidden", "popover", "open", "controls", "type", "color", "text", "size", "bgcolor", "align",
    "hspace", "display", "visibility", "opacity", "font-size",
})  # fmt: skip
_MOST_NESTED_VARIABLES = 16


def agreed(answers: Iterable[Maybe]) -> Maybe:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None


def either(*answers: Maybe) -> Maybe:
    return True if True in answers else None if None in answers else False


def both(*answers: Maybe) -> Maybe:
    return False if False in answers else None if None in answers else True


def negated(answer: Maybe) -> Maybe:
    return None if answer is None else not answer


def unsure_of(element: Element, what: str) -> Unreadable:
    return Unreadable(f"{what} of {element.describe()} depends on how the page is laid out")


def _once_for_all_alike(
    question: Callable[["Styles", Element], _Answer],
) -> Callable[["Styles", Element], _Answer]:
    """A list's rows are mostly styled alike, so the first answers for the others."""

    @wraps(question)
    def remembering(styles: "Styles", element: Element) -> _Answer:
        key = question, styles.first_alike(element)
        if key not in styles.answers:
            styles.answers[key] = question(styles, key[1])
        answer: _Answer = styles.answers[key]
        return answer

    return remembering


class Styles:
    def __init__(self, document: Document, load: LoadSheet | None, policy: str = "") -> None:
        self._document, self._load, self._policy = document, load, policy
        self._declared: dict[Element, dict[str, list[Declaration]]] = {}
        self._values: dict[tuple[Element, str], frozenset[str]] = {}
        self._alike = {document.root: document.root}
        self._by_looks: dict[tuple[object, ...], Element] = {}
        self.answers: dict[tuple[object, Element], Any] = {}

    @cached_property
    def _sheets(self) -> Sheets:
        return Sheets(self._document, self._load, self._policy)

    def first_alike(self, element: Element) -> Element:
        """The first element that is styled as this one is, within others that are too."""
        if not (first := self._alike.get(element)):
            assert element.parent
            own = [pair for pair in element.attributes.items() if pair[0] in _STYLING]
            around, rules = self.first_alike(element.parent), self._sheets.matching(element)
            looks = around, element.tag, rules, "href" in element.attributes, *own
            first = self._alike[element] = self._by_looks.setdefault(looks, element)
        return first

    def values(self, element: Element, name: str) -> frozenset[str]:
        element = self.first_alike(element)
        declared = self._declarations(element).get(name)
        if not declared and name not in _INHERITED and not name.startswith("--"):
            return _only(_default(element, name) or _INITIAL.get(name, ""))
        if (element, name) not in self._values:
            self._values[element, name] = _only(UNKNOWN)  # For a variable that refers to itself.
            self._values[element, name] = self._cascade(element, name, declared or [])
        return self._values[element, name]

    def test(self, element: Element, name: str, holds: Callable[[str], Maybe]) -> Maybe:
        return agreed([None if value == UNKNOWN else holds(value) for value in self.values(element, name)])

    @_once_for_all_alike
    def has_no_box(self, element: Element) -> Maybe:
        if element.tag == "input" and element.word("type") == "hidden":
            return True
        return self.test(element, "display", "none".__eq__)

    @_once_for_all_alike
    def is_drawn(self, element: Element) -> Maybe:
        """Whether it and all around it have a box."""
        parent = element.parent
        assert parent
        is_fallback = parent.tag in ("video", "audio", "canvas", "noscript") or element.tag == "noscript"
        outer = not parent.tag or (False if is_fallback else self.is_drawn(parent))
        is_svg_part = not element.is_html and element.tag != "svg"  # Most are never drawn themselves.
        if (
            is_svg_part
            or parent.tag in ("object", "option", "select")
            or (is_folded(parent) and element.tag != "summary")
            or (parent.tag and self.test(parent, "content-visibility", "hidden".__eq__) is not False)
        ):
            outer = both(outer, None)
        return outer is not False and both(outer, negated(self.has_no_box(element)))

    @_once_for_all_alike
    def is_contents(self, element: Element) -> Maybe:
        return self.test(element, "display", "contents".__eq__)

    def shown(self, element: Element) -> Maybe:
        if element.tag in ("option", "optgroup") and element.parent:
            return "hidden" not in element.attributes and self.shown(element.parent)
        if (is_contents := self.is_contents(element)) is not False:
            return both(
                is_contents, either(*(isinstance(node, str) or self.shown(node) for node in element.nodes))
            )
        return self._has_visible_box(element)

    @_once_for_all_alike
    def _has_visible_box(self, element: Element) -> Maybe:
        if any(one.parent and is_folded(one.parent) and one.tag != "summary" for one in element.path()):
            return False
        return both(self.is_drawn(element), self.test(element, "visibility", "visible".__eq__))

    def is_shown(self, element: Element) -> bool:
        if (answer := self.shown(element)) is None:
            raise unsure_of(element, "the visibility")
        return answer

    @_once_for_all_alike
    def is_out_of_flow(self, element: Element) -> Maybe:
        return either(
            self.test(element, "float", lambda value: value not in ("", "none")),
            self.test(element, "position", ("absolute", "fixed").__contains__),
        )

    def arranges_children(self, element: Element | None) -> Maybe:
        """Whether it is a flex or grid container, each of whose children is a block."""
        if not element or not element.tag:
            return False
        if self.test(element, "display", "contents".__eq__):
            return self.arranges_children(element.parent)
        return self.test(element, "display", lambda value: value.endswith(("flex", "grid")))

    @_once_for_all_alike
    def stands_apart(self, element: Element) -> Maybe:
        """Whether its text is parted from its neighbours'."""
        if element.tag == "br":
            return True
        if (
            is_box := self.test(element, "display", lambda value: value not in ("inline", "contents"))
        ) is True:
            return True
        sides = ("margin-left", "margin-right", "padding-left", "padding-right")
        spaced = (self.test(element, side, lambda value: negated(_is_zero(value))) for side in sides)
        is_apart = either(
            is_box, self.is_out_of_flow(element), self.arranges_children(element.parent), *spaced
        )
        return both(is_apart, self.test(element, "display", "contents".__ne__))

    @_once_for_all_alike
    def is_legible(self, element: Element) -> Maybe:
        colours = agreed(
            None if UNKNOWN in (ink, paper) and paper != "transparent" else same_colour(ink, paper)
            for ink in self.values(element, "color")
            for paper in self.values(element, "background-color")
        )
        return both(
            self.test(element, "visibility", "visible".__eq__),
            self.test(element, "font-size", _is_large_enough),
            colours is False
            or either(negated(colours), self.test(element, "background-clip", "text".__eq__)),
        )

    @_once_for_all_alike
    def is_concealed(self, element: Element) -> Maybe:
        is_faint = self.test(element, "opacity", _is_faint)
        if is_faint and self.test(element, "animation-name", ("", "none").__contains__) is not True:
            is_faint = None
        if not (is_placed := self.test(element, "position", "static".__ne__)) and is_placed is not None:
            return is_faint
        is_clipped = either(
            self.test(element, "clip", lambda value: bool(re.fullmatch(r"rect\((0(px)?[, ]*){4}\)", value))),
            self.test(element, "clip-path", lambda value: bool(re.fullmatch(_CLIPPED_AWAY, value))),
        )
        is_away = either(
            *(self.test(element, side, _is_off_page) for side in ("left", "top")),
            *(self.test(element, side, _is_pushed_far) for side in ("right", "bottom")),
        )
        return either(is_faint, both(is_placed, either(is_clipped, is_away)))

    @_once_for_all_alike
    def may_have_no_size(self, element: Element) -> bool:
        def is_squashed(one: Element, names: Iterable[str]) -> bool:
            is_scaled = self.test(one, "transform", lambda value: bool(re.search(r"scale\w*\(0[,)]", value)))
            zeros = (
                self.test(one, name, lambda value: bool(re.fullmatch(r"0[a-z%]*", value))) for name in names
            )
            return either(is_scaled, *zeros) is not False

        outer = ("width", "max-width", "scale")
        return is_squashed(element, _SIZES) or any(is_squashed(one, outer) for one in element.path())

    def _declarations(self, element: Element) -> dict[str, list[Declaration]]:
        if (found := self._declared.get(element)) is None:
            found = self._declared[element] = self._sheets.declared(element)
        return found

    def _cascade(self, element: Element, name: str, declared: list[Declaration]) -> frozenset[str]:
        found: set[str] = set()
        for declaration in declared:
            for text in self._substituted(element, declaration.value):
                value = (
                    text if name.startswith("--") else value_for(name, declaration.written_name, text.lower())
                )
                if value is None:  # A browser drops what it cannot read.
                    break
                found |= self._resolved(element, name, value)
            else:
                if declaration.is_sure:
                    return frozenset(found)
        return self._resolved(element, name, "revert").union(found)

    def _resolved(self, element: Element, name: str, value: str) -> frozenset[str]:
        inherits = name in _INHERITED or name.startswith("--")
        if value == "revert":
            value = _default(element, name) or "unset"
        # A size in these units is zero if the parent's is.
        is_relative = name == "font-size" and re.fullmatch(
            r"[\d.]*[1-9][\d.]*(em|%|ex|ch)|smaller|larger", value
        )
        if (
            value == "inherit"
            or (value == "unset" and inherits)
            or is_relative
            or (name, value) == ("color", "currentcolor")
        ):
            if element.parent and element.parent.tag:
                return self.values(element.parent, name)
            value = "initial"
        if (name, value) == ("display", "contents") and (element.tag in _REPLACED or not element.is_html):
            value = UNKNOWN
        if value == "currentcolor" and name == "background-color":
            return self.values(element, "color")
        return _only(
            _INITIAL.get(name, "")
            if value in ("initial", "unset")
            else UNKNOWN
            if value == "revert-layer"
            else value
        )

    def _substituted(self, element: Element, value: str, depth: int = 0) -> set[str]:
        if "var(" not in value:
            return {value}
        if depth > _MOST_NESTED_VARIABLES or not (found := _VARIABLE.search(value)):
            return {UNKNOWN}
        results = set()
        for given in self.values(element, found[1]):
            if given == UNKNOWN or (not given and found[2] is None):
                results.add(given or "unset")
            else:
                whole = value[: found.start()] + (given or found[2].strip()) + value[found.end() :]
                results |= self._substituted(element, whole, depth + 1)
        return results if len(results) < _MOST_NESTED_VARIABLES else {UNKNOWN}


def is_folded(element: Element) -> bool:
    return element.tag == "details" and "open" not in element.attributes


@cache
def _only(value: str) -> frozenset[str]:
    return frozenset([value])


def _default(element: Element, name: str) -> str:
    """From the browser's own style sheet, and from attributes."""
    tag, attributes = element.tag, element.attributes
    if not element.is_html:
        if name == "display" and any(one.tag == "math" for one in element.path()):
            return "block" if tag == "math" else UNKNOWN
        own = element.word(name) if name in ("display", "visibility", "opacity", "font-size") else ""
        return own or ("block" if name == "display" and tag in ("text", "foreignObject") else "")
    if name == "display":
        is_closed = "popover" in attributes or (tag == "dialog" and "open" not in attributes)
        if "hidden" in attributes or is_closed or (tag == "audio" and "controls" not in attributes):
            return UNKNOWN if element.word("hidden") == "until-found" else "none"
        if tag == "form" and element.parent and _DISPLAY_OF.get(element.parent.tag) == "table":
            return "none"
        return _DISPLAY_OF.get(tag, "")
    if name == "color":
        if tag in ("button", "input", "select", "textarea", "mark"):
            return "black"
        return (
            "#0000ee"
            if tag == "a" and "href" in attributes
            else element.word({"font": "color", "body": "text"}.get(tag, ""))
        )
    if name == "font-size":
        return (
            "16px"
            if tag in ("button", "input", "select", "textarea") or (tag == "font" and "size" in attributes)
            else ""
        )
    if name == "background-color":
        return element.word("bgcolor") if tag in ("body", "table", "tr", "td", "th") else ""
    if tag in _SPACED.get(name, ()):
        return "1px"
    if tag in ("img", "iframe", "embed", "object"):
        if name == "float" and element.word("align") in ("left", "right"):
            return "left"
        if name in ("margin-left", "margin-right") and tag != "iframe":
            return element.word("hspace")
    return ""


@cache
def _is_zero(value: str) -> Maybe:
    if found := _LENGTH.fullmatch(value):
        return float(found[1]) == 0
    if re.fullmatch(r"calc\((?:[+-]?\d*\.?\d+[a-z%]*|[()*/]| |calc)+\)", value) and not re.search(
        r" [+-] ", value
    ):
        return any(float(number) == 0 for number, _ in _LENGTH.findall(value))
    return value in ("", "auto") or None


@cache
def _is_large_enough(value: str) -> Maybe:
    if found := _LENGTH.fullmatch(value):
        return float(found[1]) >= (1 if found[2] in ("px", "") else 0.1)
    return None if "(" in value and re.search(r"\s-|[( ]0[a-z]*[,) ]", value) else True


def _is_faint(value: str) -> Maybe:
    found = _LENGTH.fullmatch(value)
    return float(found[1]) < (10 if found[2] == "%" else 0.1) if found else None


def _is_off_page(value: str) -> Maybe:
    if "-" not in value:
        return False
    if not (found := _LENGTH.fullmatch(value)):
        return None
    pixels = float(found[1]) * (16 if found[2].endswith("em") else 1)
    return True if pixels <= -5000 else False if pixels >= -8 and found[2] != "%" else None


def _is_pushed_far(value: str) -> Maybe:
    """Whether that takes it off the page depends on the size of what holds it."""
    found = _LENGTH.fullmatch(value)
    return None if found and float(found[1]) > {"px": 500, "%": 100}.get(found[2], 30) else False
