"""Finds a recorded field in the rows of another page. Pure.

The best clue is a recorded value that its row still has. Next come the values' shapes, and the caption.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from statistics import fmean

from skillcell_server.authoring.repair.meaning import is_other_name
from skillcell_server.authoring.repair.outline import PageNode, overlap, weighed, words
from skillcell_server.authoring.repair.rows import shape_of
from skillcell_server.authoring.repair.verdict import Choice, Scored, choose

MOST_ROWS = 100
_TELLING_CHARACTERS = 12
_PLAIN_TAGS = ("div", "span", "td", "th", "p", "li", "dd")
_HOLDERS = 3
_CLEARLY_BETTER = 0.15


@dataclass(frozen=True)
class FieldColumn:
    rows: tuple[PageNode, ...]
    cells: tuple[tuple[PageNode, ...], ...]  # what a field's selector takes in each row
    attribute: str | None

    @cached_property
    def values(self) -> list[str]:
        return ["\n".join(filter(None, map(self._value, cell))) for cell in self.cells]

    @cached_property
    def filled(self) -> float:
        return fmean(map(bool, self.values))

    @cached_property
    def firsts(self) -> list[tuple[PageNode, PageNode]]:
        """Some of its rows, each with its first element."""
        return [(row, cell[0]) for row, cell in zip(self.rows, self.cells, strict=True) if cell][:12]

    @cached_property
    def shapes(self) -> frozenset[str]:
        return frozenset(
            shape_of(line) for value in self.values[:20] for line in value.split("\n")[:5] if line
        )

    @cached_property
    def caption(self) -> frozenset[str]:
        """Only one that most rows share. Any other is a neighbour's value."""
        usual = Counter(node.caption for _, node in self.firsts).most_common(1)
        return words(usual[0][0]) if usual and 2 * usual[0][1] > len(self.firsts) else frozenset()

    @cached_property
    def marks(self) -> frozenset[str]:
        """Its own, or else those of its nearest holder that has any."""
        found = Counter[str]()
        for row, node in self.firsts:
            found.update(next((one.marks for one in node.way_from(row)[::-1] if one.marks), ()))
        return frozenset(mark for mark, count in found.items() if 2 * count > len(self.firsts))

    @cached_property
    def way(self) -> list[PageNode]:
        row, node = self.firsts[0]
        return node.way_from(row) or [node]

    @cached_property
    def slot(self) -> Hashable:
        """The same for each item of a list."""
        return tuple((one.tag, one.nth * (one.tag in ("td", "th"))) for one in self.way), self.marks

    def _value(self, node: PageNode) -> str:
        if self.attribute is None:
            return node.text
        return node.chosen if (node.tag, self.attribute) == ("select", "label") else node.get(self.attribute)


def column_of(
    rows: Sequence[PageNode], matches: Iterable[PageNode], attribute: str | None, *, is_list: bool
) -> FieldColumn:
    rows = rows[:MOST_ROWS]
    starts = [row.place for row in rows]
    cells: list[list[PageNode]] = [[] for _ in rows]
    for node in matches:
        if (index := bisect_right(starts, node.place) - 1) >= 0 and rows[index].holds(node):
            cells[index].append(node)
    return FieldColumn(tuple(rows), tuple(tuple(cell if is_list else cell[:1]) for cell in cells), attribute)


def _columns(rows: Sequence[PageNode], attribute: str | None, *, is_list: bool) -> list[FieldColumn]:
    found: dict[Hashable, list[PageNode]] = defaultdict(list)
    for row in rows[:MOST_ROWS]:
        paths: dict[PageNode | None, int] = {row: 0}
        loose: dict[PageNode | None, int] = {row: 0}
        found["the row"].append(row)
        for node in row.subtree[1:]:
            paths[node] = hash((paths[node.parent], node.tag, node.nth))
            loose[node] = hash((loose[node.parent], node.tag))
            keys: list[Hashable] = [(paths[node.parent], node.tag), loose[node]] if is_list else [paths[node]]
            if is_list or len(rows) > 1:
                keys += node.classes
                holders = [one for one in node.way_from(row)[:-1] if one.classes][-_HOLDERS:]
                holders += [row] * (node.parent is row)
                keys += [(name, node.tag) for holder in holders for name in holder.classes]
            for key in dict.fromkeys(keys):
                found[key].append(node)
    unwrapped = _by_unwrapped_way(rows[:MOST_ROWS], is_list=is_list)
    whole_of = {node: whole for whole in map(frozenset, unwrapped) for node in whole}
    groups = (*found.values(), *unwrapped)
    columns = dict.fromkeys(column_of(rows, nodes, attribute, is_list=is_list) for nodes in groups)

    def loses_rows(column: FieldColumn) -> bool:
        taken = {node for cell in column.cells for node in cell}
        return not all(column.cells) and taken < whole_of.get(column.firsts[0][1], frozenset())

    return [column for column in columns if column.filled and not loses_rows(column)]


def _by_unwrapped_way(rows: Sequence[PageNode], *, is_list: bool) -> list[list[PageNode]]:
    """What has one place in each row, though some rows have more plain wrappers around it than others."""
    found: dict[Hashable, list[PageNode]] = defaultdict(list)
    for row in rows:
        ways: dict[PageNode | None, int] = {row: 0}
        ranks = Counter[int]()
        for node in row.subtree[1:]:
            ways[node] = way = ways[node.parent]
            if node.tag in ("div", "span") and node.children and not (node.attributes or node.own_text):
                continue
            ways[node] = way = hash((way, node.tag, node.classes, node.nth * (node.tag in ("td", "th"))))
            found[way, 0 if is_list else ranks[way]].append(node)
            ranks[way] += 1
    return list(found.values())


def _aligned(old: Sequence[PageNode], new: Sequence[PageNode]) -> list[tuple[int, int]]:
    """The pairs of rows that show the same record."""
    if len(old) == len(new) == 1:
        return [(0, 0)]
    usual = Counter(word for row in old for word in row.content)
    common = {word for word, count in usual.items() if len(old) > 2 and 2 * count > len(old)}
    contents = [row.content - common for row in new]
    pairs = []
    for index, row in enumerate(old):
        if own := row.content - common:
            alike = [overlap(own, other) for other in contents]
            if max(alike) >= 0.6 and alike.count(max(alike)) == 1:
                pairs.append((index, alike.index(max(alike))))
    return pairs


@lru_cache(16_384)
def _shapes_alike(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _is_same(one: FieldColumn, other: FieldColumn) -> bool:
    """They read one place: through a wrapper or a second link, or apart from a few rows."""
    alike = [
        (a[0].is_nested_with(b[0]) or one.attribute == "href") and x == y
        for a, b, x, y in zip(one.cells, other.cells, one.values, other.values, strict=True)
        if a and b
    ]
    return 2 * sum(alike) > len(alike)


def _is_one_of_a_list(column: FieldColumn, columns: Sequence[FieldColumn]) -> bool:
    """A value with a label of its own is none, though the next label's value is built like it."""
    node = column.way[-1]
    beside = (one for holder in column.way[-3:] if holder.parent for one in holder.parent.children)
    is_labelled = any(one.tag in ("th", "dt", "label") and one.text == node.caption for one in beside)
    return not (node.label or is_labelled) and sum(one.slot == column.slot for one in columns) > 1


def _is_relabelled(old: FieldColumn, new: FieldColumn) -> bool:
    return all(one.way[-1].is_labelled for one in (old, new)) and is_other_name(old.caption, new.caption)


def _ranks(columns: Sequence[FieldColumn]) -> dict[FieldColumn, int]:
    seen, ranks = Counter[Hashable](), {}
    for column in columns:
        ranks[column] = seen[column.slot]
        seen[column.slot] += 1
    return ranks


class ColumnSearch:
    def __init__(self, recorded: FieldColumn, rows: Sequence[PageNode], *, is_list: bool) -> None:
        self._recorded, rows = recorded, rows[:MOST_ROWS]
        self._pairs = _aligned(recorded.rows, rows)
        self._columns = _columns(rows, recorded.attribute, is_list=is_list)
        before = _columns(recorded.rows, recorded.attribute, is_list=is_list)
        self._others = [one for one in before if not _is_same(one, recorded)]
        self._is_sole_tag = all(one.way[-1].tag != recorded.way[-1].tag for one in self._others)
        # Of a list within one row, such as the latest headline, it is the rank that is meant.
        self._ranks: dict[FieldColumn, int] = {}
        if len(recorded.rows) == 1 and not is_list and _is_one_of_a_list(recorded, before):
            self._pairs, self._ranks = [], _ranks(before) | _ranks(self._columns)
            self._others = [one for one in self._others if one.slot != recorded.slot]
        # A value that has changed everywhere is no evidence against any column.
        self._values_count = any(self._agreement(recorded, one) >= 0.5 for one in self._columns)

    def choose(self) -> Choice[FieldColumn]:
        scored = [self._score(self._recorded, one) for one in self._columns]
        choice = choose(scored, likeness_to_others=self._likeness_to_others, is_same=_is_same)
        if choice.winner and self._is_disputed(choice.winner.thing, scored):
            return replace(choice, winner=None, problem="one has its values, and another has its name")
        return choice

    def is_misread(self, current: FieldColumn) -> bool:
        """Whether a selector that still matches has come to read something else, as when columns move."""
        score = self._score(self._recorded, current)
        own = score.likeness
        if _is_relabelled(self._recorded, current) and not score.is_known:
            return True
        if self._likeness_to_others(current) > own + _CLEARLY_BETTER:
            return True
        winner = self.choose().winner
        return bool(
            winner and winner.thing.values != current.values and winner.likeness > own + _CLEARLY_BETTER
        )

    def _is_disputed(self, winner: FieldColumn, scored: Sequence[Scored[FieldColumn]]) -> bool:
        """Yesterday's total may live on as "Previous total"."""
        old = self._recorded
        return any(
            one.is_known
            and one.thing.values != winner.values
            and not one.thing.way[-1].is_nested_with(winner.way[-1])
            and (
                (old.caption and one.thing.caption == old.caption != winner.caption)
                or (old.marks and one.thing.marks == old.marks != winner.marks)
            )
            and one.likeness >= self._likeness_to_others(one.thing)
            for one in scored
        )

    def _likeness_to_others(self, column: FieldColumn) -> float:
        return max((self._score(one, column).likeness for one in self._others), default=0)

    def _compared(self, old: FieldColumn, new: FieldColumn) -> list[tuple[str, str]]:
        return [(old.values[a].casefold(), new.values[b].casefold()) for a, b in self._pairs if old.values[a]]

    def _agreement(self, old: FieldColumn, new: FieldColumn) -> float:
        compared = self._compared(old, new)
        return fmean(before == now for before, now in compared) if compared else 0

    def _score(self, old: FieldColumn, new: FieldColumn) -> Scored[FieldColumn]:
        compared, agreement = self._compared(old, new), self._agreement(old, new)
        telling = min(1, sum(len(before) for before, _ in compared) / _TELLING_CHARACTERS)
        shape = fmean(max(_shapes_alike(one, other) for other in old.shapes) for one in new.shapes)
        caption, marks = overlap(old.caption, new.caption), overlap(old.marks, new.marks)
        tag = old.way[-1].tag
        steps = [[f"{depth} {one.tag} {one.nth}" for depth, one in enumerate(c.way)] for c in (old, new)]
        likeness = weighed(
            [
                (5 * telling * (self._values_count or agreement >= 0.5), agreement),
                (1.5, shape),
                (2 * bool(old.caption), caption),
                (1.5 * bool(old.marks), marks),
                (0.7, tag == new.way[-1].tag),
                (0.5, overlap(old.way[-1].setting, new.way[-1].setting)),
                (0.3, overlap(*steps)),
                (1, 1 - abs(old.filled - new.filled)),
            ]
        )
        is_sole = self._is_sole_tag and tag == new.way[-1].tag and tag not in _PLAIN_TAGS
        is_named = bool(old.caption and caption == 1) or bool(old.marks and marks == 1) or is_sole
        if _is_relabelled(old, new):  # A class such as `price` still says what it is, and `number` does not.
            is_named = marks == 1 and bool(old.marks & (old.caption - new.caption))
        # A holder that has the value and more would change what the skill prints.
        holds_more = 2 * sum(len(a) > 3 and a != b and a in b for a, b in compared) > len(compared)
        is_known = (agreement >= 0.6 and telling >= 0.5) or (is_named and shape >= 0.7 and not holds_more)
        has_its_rank = self._ranks.get(old) == self._ranks.get(new)
        return Scored(new, likeness * (1 if has_its_rank else 0.5), is_known and has_its_rank)
