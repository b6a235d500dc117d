"""The heading that a field stands under, by which a skill notices a moved column. It follows headings.js."""

import re
from collections.abc import Iterable, Mapping

from skillcell.fetched.tree import Element, squeeze

MOVED_HINT = "if the column has moved, `skillcell repair` finds it. If it was renamed, edit `columns=`"
ROWS_FOR_HEADING = 3  # The first rows may be headers themselves.
_LONGEST_HEADING = 80
# What a heading gains or loses with the order of the rows, or with their number.
_INCIDENTAL = re.compile(r"\b(?:(?:un)?sort\w*(?: by)?|(?:a|de)scending)\b|[\W\d_]+")


def moved_field(expected: Iterable[str], found: Mapping[str, str]) -> str:
    """In words, or "". Each of `expected` is FIELD=HEADING. `found` lacks the fields that no row has."""
    for name, _, heading in (word.partition("=") for word in expected):
        if name in found and heading_words(found[name]) != heading_words(heading):
            now = f'"{found[name]}"' if found[name] else "no heading"
            return f'the field {name} stands under {now}, not "{heading}"'
    return ""


def heading_words(heading: str) -> list[str]:
    return _INCIDENTAL.sub(" ", heading.casefold()).split()


def heading_of(element: Element, row: Element) -> str:
    path = list(element.path())
    cell = next((one for one in path if _is(one, ("td", "th", "dd"), ("cell", "gridcell"))), None)
    if not (cell and (line := cell.parent)):
        return ""
    before = line.children[: cell.place]
    table = next((one for one in line.path() if _is(one, ("table",), ("table", "grid", "treegrid"))), None)
    if cell.tag != "dd" and table and (header := _header_of(table)) and header is not line:
        offset = sum(map(_span, before))
        label = next((one for one in header.children if (offset := offset - _span(one)) < 0), None)
    elif cell.tag == "dd" or (line is not row and row in line.path()):
        label = next((one for one in reversed(before) if one.tag in ("th", "dt")), None)
    else:
        return ""
    return squeeze(label.text())[:_LONGEST_HEADING] if label else ""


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
