"""Says whether one selector is broken on the live page, and what would take its place."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeVar

from skillcell.v1.authoring_pb2 import RepairCandidate
from skillcell_server.authoring.repair import naming
from skillcell_server.authoring.repair.columns import ColumnSearch, FieldColumn, column_of
from skillcell_server.authoring.repair.elements import ElementSearch, kind_of, record_of
from skillcell_server.authoring.repair.outline import PageNode, words
from skillcell_server.authoring.repair.page_look import WHOLE_PAGE, PageLook
from skillcell_server.authoring.repair.rows import Rows, RowSearch
from skillcell_server.authoring.repair.uses import SelectorUse
from skillcell_server.authoring.repair.verdict import Choice

_Thing = TypeVar("_Thing")

_MOST_TRIED = 80
_MOST_SHOWN = 5
_POSITIONAL = re.compile(r"nth|:first-|:last-|\[\d+\]")
_FIRST = re.compile(r"nth=(0|-1)|:first-|:last-")
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)+)"|'([^']+)'""")


@dataclass(frozen=True)
class Remedy:
    """For a broken selector: a replacement, or else the problem."""

    replacement: str | None = None
    likeness: float = 0
    problem: str = ""
    candidates: Sequence[RepairCandidate] = field(default_factory=list)
    field_name: str = ""  # of the new control, in its form


@dataclass(frozen=True)
class Diagnosis:
    """Each method gives None if the selector is sound."""

    look: PageLook
    use: SelectorUse
    recorded: Sequence[PageNode]
    holes: Sequence[str]  # the values that the script put into the selector
    is_writable: Callable[[str], bool]

    async def control(self, *, failed: bool) -> Remedy | None:
        if len(self.recorded) > 1:
            return await self.rows() if failed else None
        target = self.recorded[0]
        record, search = record_of(target), ElementSearch(target)
        current = await self.look.matches(self.use.selector)
        apart = ""
        if not failed:
            # The first row is another record each day. Any other control may have lost its place.
            means_any = (record and kind_of(target) in ("press", "tick")) or _FIRST.search(self.use.selector)
            if means_any or len(current) != 1:
                return None
            apart = search.what_sets_apart(current[0])
            if not apart and not await asyncio.to_thread(_is_another, search, current[0]):
                return None
        elif record and self._means_first_row(target, record):
            return await self._in_first_row(target, record)
        anchors = self._anchors(target, record)
        within = (
            [one for one in self.look.outline if all(_mentions(one, a) for a in anchors)] if anchors else None
        )
        choice = await asyncio.to_thread(search.choose, self.look.outline, within)
        if choice.winner and [choice.winner.thing] == current:
            return Remedy(problem="it still finds its element, which cannot be used now") if failed else None
        if apart and not choice.winner:
            choice = replace(choice, problem=f"it now finds {current[0].described()}, which {apart}")

        async def name(node: PageNode) -> str | None:
            offered = naming.control_selectors(node, await self.look.lasting_selectors(node), anchors)
            return await self._first(
                (one for one in offered if all(_spelt(a) in one for a in anchors)), [node]
            )

        return await self._remedy(choice, name, lambda node: node)

    async def next_control(self) -> Remedy | None:
        if await self.look.matches(self.use.selector):
            return None
        choice = await asyncio.to_thread(ElementSearch(self.recorded[0]).choose, self.look.outline)

        async def name(node: PageNode) -> str | None:
            for selector in filter(self.is_writable, naming.next_selectors(node)):
                found = await self.look.matches(selector)  # A list may have one above it and one below.
                if node in found and all(
                    (one.get("href"), one.text) == (node.get("href"), node.text) for one in found
                ):
                    return selector
            return None

        return await self._remedy(choice, name, lambda node: node)

    async def rows(self, *, read_nothing: bool = False) -> Remedy | None:
        search, current = RowSearch(self.recorded), await self.look.matches(self.use.selector)
        if current and not read_nothing:
            return None
        if search.left_out and re.search(r"[:\[]|>>|=", self.use.selector):
            return Remedy(
                problem="it chose among the rows of a list, by a test that only its author can restate"
            )
        choice = await asyncio.to_thread(search.choose, self.look.outline)
        if current and (not choice.winner or choice.winner.thing[0].is_nested_with(current[0])):
            return None  # The fields are at fault.
        return await self._remedy(choice, self._name_rows, lambda rows: rows[0])

    async def column(self, recorded_rows: Sequence[PageNode], rows: str) -> Remedy | None:
        """For a field or, with the whole page for its one row, for any element that is read."""
        attribute, is_list = (
            (self.use.field.attribute, self.use.field.is_list) if self.use.field else (None, False)
        )
        before = column_of(recorded_rows, self.recorded, attribute, is_list=is_list)
        live_rows = await self.look.matches(rows)
        if not live_rows or before.filled == 0:
            return None
        matches = await self.look.matches(self.use.selector, rows if self.use.field else None)
        current = column_of(live_rows, matches, attribute, is_list=is_list)
        search = await asyncio.to_thread(ColumnSearch, before, live_rows, is_list=is_list)
        is_found = current.filled > 0 and (self.use.field or len(matches) == 1)
        if is_found and not await asyncio.to_thread(search.is_misread, current):
            return None
        choice = await asyncio.to_thread(search.choose)
        # What few rows had, such as a discount, may be in none today. So may a value whose place is there.
        if not (choice.winner or is_found) and (
            before.filled <= 0.5 or (self.use.field and matches and not attribute)
        ):
            return None
        return await self._remedy(choice, lambda one: self._name_column(one, rows, is_list), _first_cell)

    def _means_first_row(self, target: PageNode, record: PageNode) -> bool:
        said = words(" ".join([target.text, *target.names, target.get("id"), target.get("href")]))
        quoted = words(" ".join(_quoted_in(self.use.selector)))
        names_it = bool(quoted & (said | record.content)) or (
            target.get("id") and target.get("id") in self.use.selector
        )
        is_first = not any(
            one.place < record.place and one.tag == record.tag and _has_like(one, target)
            for one in record.siblings
        )
        return kind_of(target) in ("press", "tick") and is_first and not names_it and not self.holes

    async def _in_first_row(self, target: PageNode, record: PageNode) -> Remedy:
        before = [one for one in record.siblings if _has_like(one, target)]
        rows = await self._remedy(
            await asyncio.to_thread(RowSearch(before).choose, self.look.outline),
            self._name_rows,
            lambda rows: rows[0],
        )
        if rows.replacement is None:
            return rows
        steps = [(one.tag, one.nth) for one in target.way_from(record)]
        cells = [
            one
            for row in before
            for one in row.subtree
            if [(n.tag, n.nth) for n in one.way_from(row)] == steps
        ]
        attribute = next((name for name in ("href", "type") if target.get(name)), None)
        column = column_of(before, cells, attribute, is_list=False)
        if not column.filled:
            return Remedy(problem="it has no text or address to know it by")
        live_rows = await self.look.matches(rows.replacement)
        search = await asyncio.to_thread(ColumnSearch, column, live_rows, is_list=False)
        first = " >> nth=0" if _POSITIONAL.search(self.use.selector) else ""

        async def name(found: FieldColumn) -> str | None:
            inner = await self._name_column(found, str(rows.replacement), False)
            whole = f"{rows.replacement}{first}" + (f" >> {inner}" if inner else "")
            is_usable = inner is not None and found.cells[0] and kind_of(found.cells[0][0]) == kind_of(target)
            return await self._first([whole], found.cells[0]) if is_usable else None

        return await self._remedy(await asyncio.to_thread(search.choose), name, _first_cell)

    def _anchors(self, target: PageNode, record: PageNode | None) -> list[str]:
        """The texts by which the selector said which record it meant."""
        own = words(" ".join([target.text, target.label, *target.names]))
        quoted = _quoted_in(self.use.selector) if record else []
        of_record = [
            t for t in quoted if record and words(t) and words(t) <= record.content and not words(t) <= own
        ]
        return list(dict.fromkeys([*map(_unescaped, self.holes), *of_record]))

    async def _name_rows(self, rows: Rows) -> str | None:
        return await self._first(naming.row_selectors(rows), rows)

    async def _name_column(self, column: FieldColumn, rows: str, is_list: bool) -> str | None:
        wanted = [node for cell in column.cells for node in cell]
        end = column.rows[-1].end
        root = "html" if rows == WHOLE_PAGE and not self.use.field else ":scope"
        for selector in islice(
            dict.fromkeys(naming.field_selectors(column, root, is_list=is_list)), _MOST_TRIED
        ):
            if self.is_writable(selector):
                found = await self.look.matches(selector, rows)
                if [one for one in found if one.place <= end] == wanted:
                    return selector
        return None

    async def _first(self, selectors: Iterable[str], wanted: Sequence[PageNode]) -> str | None:
        for selector in islice(filter(self.is_writable, dict.fromkeys(selectors)), _MOST_TRIED):
            if await self.look.matches(selector) == list(wanted):
                return selector
        return None

    async def _remedy(
        self,
        choice: Choice[_Thing],
        name: Callable[[_Thing], Awaitable[str | None]],
        node_of: Callable[[_Thing], PageNode],
    ) -> Remedy:
        if (winner := choice.winner) and (selector := await name(winner.thing)) is not None:
            return Remedy(selector, winner.likeness, field_name=node_of(winner.thing).get("name"))
        candidates = [
            RepairCandidate(
                element=_count(one.thing) + node_of(one.thing).described(),
                selector=await name(one.thing) or "",
                likeness=one.likeness,
            )
            for one in choice.ranked[:_MOST_SHOWN]
        ]
        return Remedy(
            problem=choice.problem or "no lasting selector names the element that it means",
            candidates=candidates,
        )


def _count(thing: Any) -> str:
    return f"{len(thing)} like " if isinstance(thing, tuple) and len(thing) > 1 else ""


def _first_cell(column: FieldColumn) -> PageNode:
    return column.firsts[0][1]


def _is_another(search: ElementSearch, node: PageNode) -> bool:
    own = search.score(node)
    if search.likeness_to_others(node) > own.likeness + 0.15:
        return True
    winner = search.choose(node.page).winner
    return bool(winner and not winner.thing.is_nested_with(node) and winner.likeness > own.likeness + 0.15)


def _has_like(row: PageNode, target: PageNode) -> bool:
    return any(one.tag == target.tag for one in row.subtree)


def _mentions(node: PageNode, text: str) -> bool:
    record = record_of(node)
    way = [node, *(one for one in node.ancestors() if record and record.holds(one))]
    said = " ".join(
        [node.text, node.label, *node.names, *(v for one in way for v in one.attributes.values())]
    )
    return words(text) <= words(said) | (record.content if record else frozenset())


def _quoted_in(selector: str) -> list[str]:
    return [_unescaped(double) or single for double, single in _QUOTED.findall(selector)]


def _unescaped(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{text}"'))
    return text


def _spelt(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
