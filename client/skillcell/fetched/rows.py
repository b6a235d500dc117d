"""A page's rows and their fields. It follows extract.js and text.js, and is tested against them."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from skillcell.fetched import controls
from skillcell.fetched.faults import Unreadable, misuse
from skillcell.fetched.locators import PageLocator
from skillcell.fetched.styles import Maybe, Styles, both, either, is_folded, negated, unsure_of
from skillcell.fetched.tree import Document, Element, squeeze
from skillcell.fetched.urls import resolve

Value = str | list[str] | None
Item = dict[str, Value]

_FIELD = re.compile(r"([^=\s]+)=(all:)?(.*?)(?:/?@([A-Za-z_][\w:.-]*))?", re.DOTALL)
_MOST_FIELDS = 100
_NO_TEXT_INSIDE = frozenset(
    [
        "script",
        "style",
        "noscript",
        "template",
        "select",
        "textarea",
        "iframe",
        "object",
        "video",
        "audio",
        "canvas",
    ]
)


class WantedField(NamedTuple):
    name: str
    is_list: bool
    selector: str
    attribute: str | None


def parse_fields(words: list[str]) -> list[WantedField]:
    matches = filter(None, map(_FIELD.fullmatch, words))
    fields = [WantedField(found[1], bool(found[2]), found[3].strip(), found[4]) for found in matches]
    if len({field.name for field in fields}) != len(words) or not 0 < len(words) <= _MOST_FIELDS:
        raise misuse(f"give up to {_MOST_FIELDS} different fields, such as title=h2 url=a@href id=@data-id")
    return fields


def read_items(
    document: Document, styles: Styles, rows: list[Element], fields: list[WantedField]
) -> list[Item]:
    items: list[Item] = [{} for _ in rows]
    for field in fields:
        locator = PageLocator(field.selector, document) if field.selector else None
        for row, item in zip(rows, items, strict=True):
            found = (locator.find(row) if locator else [row])[: None if field.is_list else 1]
            values = [value for one in found for value in _values(document, styles, one, field.attribute)]
            has_one = values or (found and field.attribute is None)
            item[field.name] = values if field.is_list else ", ".join(values) if has_one else None
    return items


def _values(document: Document, styles: Styles, element: Element, name: str | None) -> list[str]:
    if not element.is_html and element.tag in ("input", "select", "textarea"):
        raise Unreadable(f"the page has a {element.tag} within a drawing")
    if name in (None, "value") and controls.is_password(element):
        return ["[redacted]"]
    if element.tag == "select" and name in (None, "label"):
        options = controls.selected_options(element)
        return [
            squeeze(one.get("label") or one.text()) if name else controls.value_of(one) for one in options
        ]
    if name is None:
        return [
            controls.value_of(element) if element.tag in ("input", "textarea") else _text(styles, element)
        ]
    if (value := element.get(name)) is None:
        return []
    return [resolve(value, document.base) if name in ("href", "src") else value]


def _text(styles: Styles, element: Element) -> str:
    """As it is drawn or, if the element takes up no room, as it is written."""
    written = squeeze(element.text())
    if (
        element.tag == "option"
        and not element.children
        and any(one.tag == "select" for one in element.path())
    ):
        return written
    is_leaf = not element.children and element.tag not in _NO_TEXT_INSIDE and not is_folded(element)
    if is_leaf and styles.is_legible(element):
        return written
    is_visible = both(
        styles.is_drawn(element),
        negated(styles.is_contents(element)),
        styles.test(element, "visibility", "visible".__eq__),
    )
    if is_visible is False:
        return written
    least, most = (drawn_text(styles, element, guess) for guess in (False, True))
    if least == most == written:
        return written
    if (
        least != most
        or not is_visible
        or styles.may_have_no_size(element)
        or not _takes_room(styles, element)
    ):
        raise unsure_of(element, "the text")
    return least


def drawn_text(styles: Styles, root: Element, guess: bool) -> str:
    """With `guess`, all that may be there is; without, only what must be."""
    pieces: list[str] = []

    def holds(answer: Maybe) -> bool:
        return guess if answer is None else answer

    def visit(element: Element) -> None:
        if element is not root and not holds(
            negated(either(styles.has_no_box(element), styles.is_concealed(element)))
        ):
            return
        separator = " " if element is not root and holds(styles.stands_apart(element)) else ""
        pieces.append(separator)
        if element.tag == "input" and element.word("type") in ("submit", "button", "reset", "image"):
            pieces.append(controls.value_of(element) if holds(styles.is_legible(element)) else "")
        for node in () if element.tag in _NO_TEXT_INSIDE else element.nodes:
            if isinstance(node, str):
                pieces.append(node if not is_folded(element) and holds(styles.is_legible(element)) else "")
            elif not is_folded(element) or node.tag == "summary":
                visit(node)
        pieces.append(separator)

    visit(root)
    return squeeze("".join(pieces))


def _takes_room(styles: Styles, element: Element, holds_floats: bool = False) -> bool:
    """Whether it surely has text that gives it a size."""
    if element.tag in ("button", "input", "select", "textarea") and styles.is_legible(element):
        return True
    holds_floats = holds_floats or bool(
        styles.test(
            element, "display", lambda value: value.endswith(("cell", "-block", "flex", "grid", "table"))
        )
    )
    for node in () if element.tag in _NO_TEXT_INSIDE else element.nodes:
        if isinstance(node, str):
            if squeeze(node) and not is_folded(element) and styles.is_legible(element):
                return True
        elif styles.is_drawn(node) and not styles.may_have_no_size(node):
            is_placed = styles.test(node, "position", ("absolute", "fixed").__contains__)
            is_outside = is_placed if holds_floats else styles.is_out_of_flow(node)
            if is_outside is False and _takes_room(styles, node, holds_floats):
                return True
    return False


def in_order_shown(styles: Styles, rows: list[Element]) -> list[Element]:
    """Only siblings change places, and hidden ones keep theirs."""
    branches: dict[Element, list[Element]] = {}

    def add(element: Element) -> None:
        if element not in branches:
            branches[element] = []
            if element.parent:
                add(element.parent)
                branches[element.parent].append(element)

    def visit(parent: Element) -> None:
        if parent in wanted:
            ordered.append(parent)
        children = branches[parent]
        if len(children) > 1 and (key := _shown_order(styles, parent, children)):
            moved = sorted(filter(styles.is_shown, children), key=key, reverse=True)
            children = [moved.pop() if styles.is_shown(child) else child for child in children]
        for child in children:
            visit(child)

    wanted, ordered = set(rows), list[Element]()
    for row in rows:
        add(row)
    for top in [element for element in branches if not element.parent]:
        visit(top)
    return ordered


def _shown_order(
    styles: Styles, parent: Element, children: list[Element]
) -> Callable[[Element], tuple[int, int]] | None:
    shown = [child for child in children if styles.shown(child) is not False]
    places = {child: place for place, child in enumerate(shown)}
    if all(re.fullmatch(r"\s*0*[1-9]\d{0,8}\s*", child.word("aria-rowindex")) for child in shown):
        return lambda child: (int(child.word("aria-rowindex")), places[child])
    looks = Counter(map(styles.first_alike, shown))
    if sum(count for child, count in looks.items() if _is_placed(styles, child) is not False) >= max(
        len(shown) - 1, 2
    ):
        raise Unreadable(f"the rows in {parent.describe()} are put in their places one by one")
    if (
        is_arranged := styles.test(parent, "display", lambda value: value.endswith(("flex", "grid")))
    ) is False:
        return None
    is_reversed = both(
        styles.test(parent, "display", lambda value: value.endswith("flex")),
        styles.test(parent, "flex-direction", lambda value: bool(re.search("(row|column)-reverse", value))),
    )
    orders = {child: "|".join({value or "0" for value in styles.values(child, "order")}) for child in shown}
    if is_reversed is False and set(orders.values()) == {"0"}:
        return None
    if None in (is_arranged, is_reversed) or not all(
        re.fullmatch(r"-?\d{1,9}", one) for one in orders.values()
    ):
        raise unsure_of(parent, "the order of the rows")
    sign = -1 if is_reversed else 1
    return lambda child: (sign * int(orders[child]), sign * places[child])


def _is_placed(styles: Styles, element: Element) -> Maybe:
    is_set = lambda value: value not in ("", "none", "auto", "0", "0px")  # noqa: E731
    return either(
        styles.test(element, "position", "absolute".__eq__),
        both(styles.test(element, "position", "relative".__eq__), styles.test(element, "top", is_set)),
        styles.test(element, "grid-row-start", lambda value: value[:1].isdigit()),
        *(styles.test(element, name, is_set) for name in ("transform", "translate")),
    )
