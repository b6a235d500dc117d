"""Print a page's tables as JSON."""

import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from _lib.browse_client import args, browse, emit
from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_PLACES = 500_000
SPACED = {"br", "p", "div", "li", "dt", "dd", "table", "h1", "h2", "h3", "h4", "h5", "h6"}


class TableCell(NamedTuple):
    text: str
    is_heading: bool
    row: int
    column: int
    rowspan: int
    colspan: int


def parse_tables(html: str) -> list[dict[str, Any]]:
    tables = (read_table(node) for node in LexborHTMLParser(html).css("table") if holds_data(node))
    return [table for table in tables if table["headers"] or table["rows"]]


def holds_data(table: LexborNode) -> bool:
    node: LexborNode | None = table
    while node is not None and node.is_element_node:
        if is_hidden(node):
            return False
        node = node.parent
    return table.attributes.get("role") not in ("presentation", "none")


def is_hidden(node: LexborNode) -> bool:
    style = (node.attributes.get("style") or "").replace(" ", "").lower()
    return "hidden" in node.attributes or "display:none" in style


def read_table(table: LexborNode) -> dict[str, Any]:
    head, body, foot = (
        [row for group in children(table, tag) for row in lay_out(group)]
        for tag in ("thead", "tbody", "tfoot")
    )
    rows = body + foot
    if not head:
        count = next((index for index, row in enumerate(rows) if not is_heading_row(row)), len(rows))
        head, rows = rows[:count], rows[count:]
    width = max((max(row) + 1 for row in head + rows), default=0)
    if width * len(rows) > MAX_PLACES:
        sys.exit(f"A table has over {MAX_PLACES:,} places")
    caption = next(children(table, "caption"), None)
    return {
        "caption": text_of(caption) if caption else None,
        "headers": [column_name(head, column) for column in range(width)] if head else [],
        "rows": [[row[column].text if column in row else "" for column in range(width)] for row in rows],
        "spans": list(spans(rows)),
    }


def lay_out(group: LexborNode) -> list[dict[int, TableCell]]:
    """A row group as a browser places it: for each row, the cell in each column. No span leaves its group."""
    rows = list(children(group, "tr"))
    grid: list[dict[int, TableCell]] = [{} for _ in rows]
    places = 0
    for top, row in enumerate(rows):
        left = 0
        for node in children(row, "td", "th"):
            while left in grid[top]:
                left += 1
            below = len(rows) - top
            rowspan = min(span(node, "rowspan") or below, below)
            colspan = min(span(node, "colspan") or 1, 1000)
            if (places := places + rowspan * colspan) > MAX_PLACES:
                sys.exit(f"A table has over {MAX_PLACES:,} places")
            cell = TableCell(text_of(node), node.tag == "th", top, left, rowspan, colspan)
            for covered in grid[top : top + rowspan]:
                for column in range(left, left + colspan):
                    covered.setdefault(column, cell)
            left += colspan
    return [row for row in grid if row]


def span(node: LexborNode, name: str) -> int:
    digits = re.match(r"\s*\+?([0-9]{1,9})", node.attributes.get(name) or "")
    return int(digits[1]) if digits else 1


def is_heading_row(row: dict[int, TableCell]) -> bool:
    # The corner above a column of row headings is often an empty <td>.
    return any(cell.is_heading for cell in row.values()) and all(
        cell.is_heading or (cell.column == 0 and not cell.text) for cell in row.values()
    )


def column_name(head: list[dict[int, TableCell]], column: int) -> str:
    cells = dict.fromkeys(row[column] for row in head if column in row)
    return " / ".join(cell.text for cell in cells if cell.text)


def spans(rows: list[dict[int, TableCell]]) -> Iterator[dict[str, int]]:
    seen = set()
    for index, row in enumerate(rows):
        for _, cell in sorted(row.items()):
            if cell.rowspan * cell.colspan > 1 and id(cell) not in seen:
                seen.add(id(cell))
                yield {"row": index, "column": cell.column, "rowspan": cell.rowspan, "colspan": cell.colspan}


def children(node: LexborNode, *tags: str) -> Iterator[LexborNode]:
    return (child for child in node.iter() if child.tag in tags and not is_hidden(child))


def text_of(cell: LexborNode) -> str:
    pieces = []
    pending: list[LexborNode | str] = list(cell.iter(include_text=True))[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.is_text_node:
            pieces.append(node.text_content or "")
        elif node.is_element_node and node.tag not in ("script", "style", "noscript") and not is_hidden(node):
            gap = " " if node.tag in SPACED else ""
            inner = [] if node.tag == "table" else list(node.iter(include_text=True))
            pending += [gap, *inner[::-1], gap]
    return " ".join("".join(pieces).split())


def main() -> None:
    given = args()
    status = browse.goto(given["url"])
    if status and status >= 400:
        sys.exit(f"The page answered HTTP {status}")
    if given.get("wait"):
        browse.wait(given["wait"])
    tables = parse_tables(browse.html(shadow=True))
    emit({"url": browse.url(), "tables": tables, "count": len(tables)})


if __name__ == "__main__":
    main()
