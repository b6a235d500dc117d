"""Joins the overlapping views of a list that is being scrolled, so that each row counts once.

Rows are told apart by where they are, and not by their values: two rows may be equal, and a virtual
list shows many rows in one element.
"""

from collections import defaultdict
from collections.abc import Sequence

from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.rows import ListRow


class ScrolledRows:
    def __init__(self, first_view: Sequence[ListRow]) -> None:
        self.rows = list(first_view)
        self._view_size = len(first_view)

    def add(self, view: Sequence[ListRow]) -> None:
        """From the last row that both have, the new view replaces the old: so a "Loading" row goes."""
        if not view:
            return
        start = max(0, len(self.rows) - self._view_size)
        if shared := _last_shared(self.rows[start:], view):
            old, new = start + shared[0], shared[1]
            while old and new and _is_same(self.rows[old - 1], view[new - 1]):
                old, new = old - 1, new - 1
            self.rows[old:] = view[new:]
        elif _follows(self.rows, view):
            staying = {row.pin for row in self.rows[start:] if row.top is None}
            self.rows += [row for row in view if row.pin not in staying]
        else:
            raise failed(
                f"The list jumped after row {len(self.rows)} while it was scrolled, so rows may be missing",
                "try again; if the list has pages, use --next",
            )
        self._view_size = len(view)


def _is_in_place(old: ListRow, new: ListRow) -> bool:
    return old.top is not None and new.top is not None and abs(old.top - new.top) < new.height / 2


def _is_same(old: ListRow, new: ListRow) -> bool:
    return _is_in_place(old, new) and (old.digest == new.digest or old.pin == new.pin)


def _last_shared(before: Sequence[ListRow], view: Sequence[ListRow]) -> tuple[int, int] | None:
    by_digest: defaultdict[int, list[int]] = defaultdict(list)
    by_pin = {row.pin: position for position, row in enumerate(view)}
    for position, row in enumerate(view):
        by_digest[row.digest].append(position)
    scrolling = [(old, row) for old, row in reversed(list(enumerate(before))) if row.top is not None]
    for old, row in scrolling:
        same_element = [by_pin[row.pin]] if row.pin in by_pin else []
        for new in (*same_element, *by_digest[row.digest]):
            if _is_same(row, view[new]):
                return old, new
    if _follows(before, view):
        return None
    # The layout has shifted, as it does when pictures load or rows above are taken away.
    for old, row in scrolling:
        if (new := by_pin.get(row.pin, -1)) >= 0 and view[new].digest == row.digest:
            return old, new
        if len(by_digest[row.digest]) == 1:
            return old, by_digest[row.digest][0]
    return None


def _follows(before: Sequence[ListRow], view: Sequence[ListRow]) -> bool:
    """The view begins just where the rows so far end."""
    ends = [row.top + row.height for row in before if row.top is not None]
    first = next((row for row in view if row.top is not None), None)
    if not ends or first is None or first.top is None:
        return not ends
    return abs(first.top - ends[-1]) < first.height / 2
