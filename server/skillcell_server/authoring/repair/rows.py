"""Finds the recorded rows of a list on another page. Pure."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean

from skillcell_server.authoring.repair.meaning import is_other_name
from skillcell_server.authoring.repair.outline import Outline, PageNode, overlap, weighed, words
from skillcell_server.authoring.repair.verdict import Choice, Scored, choose

Rows = tuple[PageNode, ...]

_SAMPLE = 12
_LARGEST_ROW = 400
_MOST_GROUPS = 40
_ALIKE = 0.8


@lru_cache(4096)
def shape_of(value: str) -> str:
    """ "ORD-0012" is "a-9", and "Ada Abara" is "a a"."""
    shape = re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", value[:120]))
    return re.sub(r"a( a){3,}", "a a a a", re.sub(r"9([.,]9)+", "9", shape))[:24]


def sampled(rows: Sequence[PageNode], size: int = _SAMPLE) -> Sequence[PageNode]:
    """Both ends, where a header or a total would be, and some between."""
    return rows if len(rows) <= size else [rows[n * (len(rows) - 1) // (size - 1)] for n in range(size)]


def _groups(page: Outline) -> list[Rows]:
    """Each set of elements that a plain selector could name."""
    found: dict[Hashable, list[PageNode]] = defaultdict(list)
    paths: dict[PageNode | None, int] = {None: 0}
    for node in page:
        path = paths[node] = hash((paths[node.parent], node.tag))
        if not (node.parent and node.parent.parent and (node.content or node.children)):
            continue
        inside = frozenset(one.tag for one in node.children)
        keys: list[Hashable] = [path, (node.parent, node.tag), (node.parent, node.tag, inside)]
        keys += [key for name in node.classes for key in ((node.tag, name), (node.parent, name))]
        for key in [*keys, *([node] if node.get("id") else [])]:
            found[key].append(node)
    groups = dict.fromkeys(map(tuple, found.values()))
    return [rows for rows in groups if not any(a.holds(b) for a, b in pairwise(rows))]


def _touch(one: Rows, other: Rows) -> bool:
    return any(a.is_nested_with(b) for a in sampled(one) for b in other)


class RowSearch:
    def __init__(self, recorded: Sequence[PageNode]) -> None:
        self._recorded = tuple(recorded)
        self._builds: dict[PageNode, tuple[frozenset[str], ...]] = {}
        beside = {one for row in sampled(recorded) for one in row.siblings}.difference(recorded)
        self.left_out = [
            one for one in beside if self._fit(recorded, one) >= _ALIKE * self._evenness(recorded)
        ]
        """Rows of the same build that the selector passed over, as `tr.paid` does."""

    def choose(self, page: Outline) -> Choice[Rows]:
        groups = self._nearest(self._recorded, _groups(page))
        scored = [self._score(self._recorded, rows) for rows in groups if self._is_whole(rows)]
        others = [rows for rows in _groups(self._recorded[0].page) if not _touch(rows, self._recorded)]

        def likeness_to_others(rows: Rows) -> float:
            return max((self._score(one, rows).likeness for one in self._nearest(rows, others)), default=0)

        return choose(scored, likeness_to_others=likeness_to_others, is_same=_touch)

    def strays(self, rows: Sequence[PageNode]) -> list[PageNode]:
        """Those that are built otherwise than the best of them, as a header is."""
        fits = [self._fit(self._recorded, row) for row in rows]
        return [row for row, fit in zip(rows, fits, strict=True) if fit < 0.6 * max(fits)]

    def _nearest(self, rows: Rows, groups: Iterable[Rows]) -> list[Rows]:
        """A first, cheap cut."""
        content = frozenset[str]().union(*(row.content for row in sampled(rows)))

        def nearness(group: Rows) -> float:
            middle = group[len(group) // 2]
            shared = overlap(content, frozenset[str]().union(*(row.content for row in sampled(group))))
            return self._built_alike(rows[len(rows) // 2], middle) + shared

        return sorted(groups, key=nearness, reverse=True)[:_MOST_GROUPS]

    def _is_whole(self, rows: Rows) -> bool:
        """It has every row that the recorded selector would have meant, and no other."""
        if self.strays(rows):
            return False
        beside = {one for row in sampled(rows) for one in row.siblings}.difference(rows)
        if not self.left_out:
            usual = fmean(self._fit(self._recorded, row) for row in sampled(rows))
            return all(self._fit(self._recorded, one) < _ALIKE * usual for one in beside)
        taken = [row.content for row in rows]
        passed = [one.content for one in beside]
        return not any(_is_among(one, taken) for one in self.left_out) and not any(
            _is_among(one, passed) for one in self._recorded
        )

    def _score(self, old: Rows, new: Rows) -> Scored[Rows]:
        before, now = old[0], new[0]
        sample = sampled(old)
        usual = Counter(word for row in sample for word in row.content)
        common = {word for word, count in usual.items() if len(sample) > 2 and 2 * count > len(sample)}
        contents = [row.content - common for row in new[:500]]
        kept = fmean(
            max(overlap(own, other) for other in contents) if (own := row.content - common) else 0
            for row in sample
        )
        build = fmean(self._fit(old, row) for row in sampled(new))
        setting = overlap(before.setting | before.marks, now.setting | now.marks)
        heading = overlap(words(before.heading), words(now.heading))
        captions = _captions(before), _captions(now)
        looks = [
            (3, build),
            (1, setting),
            (1, heading),
            (1.5 * bool(captions[0]), overlap(*captions)),
            (0.5, before.tag == now.tag),
            (0.5, min(len(old), len(new)) / max(len(old), len(new))),
        ]
        # Rows that are gone are no evidence against it: a list's data changes.
        likeness = max(weighed([*looks, (4, kept)]), 0.85 * weighed(looks))
        has_its_place = heading == 1 or setting >= 0.7 or (bool(captions[0]) and overlap(*captions) >= 0.7)
        is_known = kept >= 0.6 or (build >= 0.65 and has_its_place and not self.left_out)
        return Scored(new, likeness, is_known and not _is_in_another_section(before, now))

    def _evenness(self, rows: Sequence[PageNode]) -> float:
        return fmean(self._built_alike(rows[0], row) for row in sampled(rows))

    def _fit(self, rows: Sequence[PageNode], node: PageNode) -> float:
        return max(self._built_alike(row, node) for row in sampled(rows, 5))

    def _built_alike(self, one: PageNode, other: PageNode) -> float:
        alike = map(overlap, self._build(one), self._build(other))
        return weighed(list(zip((1.5, 1, 1.5), alike, strict=True)))

    def _build(self, row: PageNode) -> tuple[frozenset[str], ...]:
        """Its tags, its marks and the shapes of its texts."""
        if row not in self._builds:
            inside = row.subtree[:_LARGEST_ROW]
            self._builds[row] = (
                _counted(one.tag for one in inside),
                frozenset[str]().union(*(one.marks for one in inside)),
                _counted(shape_of(one.own_text) for one in inside if one.own_text),
            )
        return self._builds[row]


def _is_in_another_section(before: PageNode, now: PageNode) -> bool:
    """Yesterday's "Open orders" may all be under "Cancelled orders" today."""
    old, new = before.heading_node, now.heading_node
    if not (old and new and old.tag == new.tag):
        return False
    if any(one.holds(heading) for row, heading in ((before, old), (now, new)) for one in row.siblings):
        return False  # It is the title of a row.
    return is_other_name(words(old.text), words(new.text))


def _counted(things: Iterable[str]) -> frozenset[str]:
    return frozenset(f"{thing} {n}" for thing, count in Counter(things).items() for n in range(min(count, 4)))


def _captions(row: PageNode) -> frozenset[str]:
    return words(" ".join(cell.caption for cell in row.children)) if row.tag == "tr" else frozenset()


def _is_among(row: PageNode, contents: Sequence[frozenset[str]]) -> bool:
    return bool(row.content) and row.content in contents
