"""The heading that a field stands under, by which a skill notices a moved column. It follows headings.js."""

import re
from collections.abc import Iterable, Iterator

from skillcell.fetched.tree import Element, squeeze

MOVED_HINT = (
    "if the column has moved, `skillcell repair` finds it. If it was renamed, edit `columns=`."
    ' If its place differs between rows, select it by its label, as in dt:text-is("Price") + dd'
)
_ROWS_FOR_HEADING = 3  # The first rows may be headers themselves.
_LONGEST_HEADING = 80
# What a heading gains or loses with the order of the rows, or with their number.
_INCIDENTAL = re.compile(r"\b(?:(?:un)?sort\w*(?: by)?|(?:a|de)scending)\b|[\W\d_]+")


class SeenHeadings:
    """What each field stood under, in all the rows and pages that one result was read from."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, str]] = {}  # by field, the page that had each heading

    def add(self, name: str, headings: Iterable[str], where: str) -> None:
        for heading in headings:
            places = self._places.setdefault(name, {})
            known = [heading_words(one) for one in places if one]
            if len(known) > 1:
                return  # Of two that differ, one is wrong whichever is expected.
            if heading_words(heading) not in known:
                places.setdefault(heading, where)

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._places.pop(name, None)

    def by_field(self) -> dict[str, list[str]]:
        """A field that no row has is left out. "" stands only if it had a heading nowhere."""
        return {name: [one for one in places if one] or [""] for name, places in self._places.items()}

    def moved(self, expected: Iterable[str]) -> str:
        """In words, or "". Each of `expected` is FIELD=HEADING."""
        found = self.by_field()
        for name, _, heading in (word.partition("=") for word in expected):
            for other in found.get(name, []):
                if heading_words(other) != heading_words(heading):
                    where, now = self._places[name][other], f'"{other}"' if other else "no heading"
                    return f'on {where}, the field {name} stands under {now}, not "{heading}"'
        return ""


def heading_words(heading: str) -> list[str]:
    return _INCIDENTAL.sub(" ", heading.casefold()).split()


def headings_of(elements_and_rows: Iterable[tuple[Element, Element]]) -> Iterator[str]:
    """A column has one heading, but each row has labels of its own."""
    has_labels = False
    for number, (element, row) in enumerate(elements_and_rows, 1):
        heading, is_label = _heading_of(element, row)
        yield heading
        has_labels |= is_label
        if number >= _ROWS_FOR_HEADING and not has_labels:
            return


def _heading_of(element: Element, row: Element) -> tuple[str, bool]:
    path = list(element.path())
    cell = next((one for one in path if _is(one, ("td", "th", "dd"), ("cell", "gridcell"))), None)
    if not (cell and (line := cell.parent)):
        return "", False
    before = line.children[: cell.place]
    table = next((one for one in line.path() if _is(one, ("table",), ("table", "grid", "treegrid"))), None)
    if cell.tag != "dd" and table and (header := _header_of(table)) and header is not line:
        offset = sum(map(_span, before))
        label = next((one for one in header.children if (offset := offset - _span(one)) < 0), None)
        return _text_of(label), False
    if cell.tag == "dd" or (line is not row and row in line.path()):
        is_pair = line.tag == "tr" and len(line.children) == 2  # The first of two plain cells is the label.
        label = next((one for one in reversed(before) if is_pair or one.tag in ("th", "dt")), None)
        return _text_of(label), label is not None
    return "", False


def _text_of(label: Element | None) -> str:
    return squeeze(_without_code(label))[:_LONGEST_HEADING] if label else ""


def _without_code(node: Element | str) -> str:
    if isinstance(node, str):
        return node
    return "" if node.tag in ("script", "style") else "".join(map(_without_code, node.nodes))


def _header_of(table: Element) -> Element | None:
    if lines := [line for part in table.children if part.tag == "thead" for line in part.children]:
        return max(lines, key=lambda line: len(line.children))
    first = _first_line(table)
    cells = first.children if first else []
    return first if len(cells) > 1 and all(_is(one, ("th",), ("columnheader",)) for one in cells) else None


def _first_line(parent: Element) -> Element | None:
    found = (one if _is(one, ("tr",), ("row",)) else _first_line(one) for one in parent.children)
    return next(filter(None, found), None)


def _is(element: Element, tags: tuple[str, ...], roles: tuple[str, ...]) -> bool:
    return element.tag in tags or element.get("role") in roles


def _span(cell: Element) -> int:
    given = re.fullmatch(r"[1-9]\d{0,2}", cell.get("colspan") or "", re.ASCII)
    return int(given[0]) if given else 1
