"""A page as plain data, and the measures by which two pages are compared. Pure."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Property = tuple[float, float]  # its weight, and how alike the two are in it

TEST_IDS = ("data-testid", "data-test-id", "data-test", "data-cy", "data-qa")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6", "legend", "caption")
_WORD = re.compile(r"[^\W_]+")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_LONGEST_CAPTION = 60


@dataclass(eq=False)
class PageNode:
    place: int  # in the document's order
    page: Sequence["PageNode"] = field(repr=False)
    parent: "PageNode | None" = field(repr=False)
    tag: str
    attributes: Mapping[str, str]
    own_text: str
    text: str  # as `extract` reads it
    chosen: str  # a select's label
    names: Sequence[str]
    label: str
    takes_text: bool
    shown: bool
    box: Sequence[int]
    heading_node: "PageNode | None" = field(default=None, repr=False)  # the latest before it
    end: int = 0  # the place of its last descendant
    nth: int = 1  # among its siblings of that tag
    children: list["PageNode"] = field(default_factory=list, repr=False)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    @property
    def heading(self) -> str:
        return self.heading_node.text if self.heading_node else ""

    def holds(self, other: "PageNode") -> bool:
        return self.place <= other.place <= self.end

    def is_nested_with(self, other: "PageNode") -> bool:
        return self.holds(other) or other.holds(self)

    @property
    def subtree(self) -> Sequence["PageNode"]:
        return self.page[self.place : self.end + 1]

    def ancestors(self) -> Iterator["PageNode"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def way_from(self, holder: "PageNode") -> list["PageNode"]:
        """Outermost first, without the holder."""
        return [one for one in (self, *self.ancestors()) if one.place > holder.place][::-1]

    @property
    def siblings(self) -> list["PageNode"]:
        """Those of its tag, and itself."""
        return [one for one in self.parent.children if one.tag == self.tag] if self.parent else [self]

    @cached_property
    def classes(self) -> frozenset[str]:
        return frozenset(self.get("class").split())

    @cached_property
    def marks(self) -> frozenset[str]:
        """The words of the names that the page's author gave it."""
        names = " ".join(map(self.get, ("id", "class", "name", "itemprop", "aria-label", *TEST_IDS)))
        return frozenset(map(str.lower, _NAME_PART.findall(names)))

    @cached_property
    def setting(self) -> frozenset[str]:
        """The marks of what lies around it, and the tags that mean something."""
        around = [one for one in self.ancestors() if one.tag not in ("html", "body")]
        marked = [one for one in around if one.marks][:4]
        tags = {f"<{one.tag}" for one in around if one.tag not in ("div", "span")}
        return frozenset(tags.union(*(one.marks for one in marked)))

    @cached_property
    def content(self) -> frozenset[str]:
        texts = (one.own_text or (one.text if not one.children else "") for one in self.subtree)
        return words(" ".join(texts))

    @cached_property
    def caption(self) -> str:
        """What the page calls its value: a label, its column's header, or the words just before it."""
        if self.label:
            return self.label
        way = [self, *self.ancestors()]
        cell = next((one for one in way[:6] if one.tag in ("td", "th")), None)
        if cell and (header := _header_of(cell)):
            return header
        for one in way[:3]:
            if not one.parent:
                break
            before = (each for each in reversed(one.parent.children) if each.place < one.place and each.text)
            if text := next((each.text for each in before), one.parent.own_text):
                return text if len(text) <= _LONGEST_CAPTION else ""
        return ""

    @cached_property
    def is_labelled(self) -> bool:
        """Whether its caption is marked as one. Any other may be a neighbour's value."""
        way = [self, *self.ancestors()]
        beside = (one for holder in way[:3] if holder.parent for one in holder.parent.children)
        return bool(
            self.label
            or self.caption.endswith(":")
            or any(_header_of(one) for one in way[:6] if one.tag in ("td", "th"))
            or any(one.tag in ("th", "dt", "label") and one.text == self.caption for one in beside)
        )

    def described(self) -> str:
        def brief(node: PageNode) -> str:
            mark = (
                f"#{node.get('id')}" if node.get("id") else "".join(f".{c}" for c in sorted(node.classes)[:2])
            )
            return (node.tag + mark)[:60]

        text = next(iter(self.names), "") or self.text
        holder = next((one for one in self.ancestors() if one.get("id") or one.classes), None)
        said = f' "{text[:50]}{"…" * (len(text) > 50)}"' if text else ""
        return brief(self) + said + (f" in {brief(holder)}" if holder else "")


Outline = Sequence[PageNode]


def read_outline(elements: Sequence[Mapping[str, Any]], clean: Callable[[str], str]) -> Outline:
    """`elements` are the answer of outline.js, and `clean` is applied to every text in them."""
    page: list[PageNode] = []
    heading: PageNode | None = None
    seen: dict[tuple[int, str], int] = {}
    for place, one in enumerate(elements):
        parent = page[one["parent"]] if one["parent"] >= 0 else None
        own_text, text, chosen, label = (
            one[k] and clean(one[k]) for k in ("own_text", "text", "chosen", "label")
        )
        attributes = {name: clean(value) for name, value in one["attributes"].items()}
        names = [clean(name) for name in one["names"]]
        node = PageNode(
            place, page, parent, one["tag"], attributes, own_text, text, chosen, names, label,
            one["takes_text"], one["shown"], one["box"], heading, place,
        )  # fmt: skip
        node.nth = seen[one["parent"], node.tag] = seen.get((one["parent"], node.tag), 0) + 1
        heading = node if node.tag in _HEADINGS and node.shown and text else heading
        page.append(node)
        if parent:
            parent.children.append(node)
    for node in reversed(page):
        if node.parent:
            node.parent.end = max(node.parent.end, node.end)
    return page


def _header_of(cell: PageNode) -> str:
    table = next((one for one in cell.ancestors() if one.tag == "table"), None)
    first = next((one for one in table.subtree if one.tag == "tr"), None) if table else None
    if not (first and cell.parent) or first is cell.parent:
        return ""
    if not (first.parent and first.parent.tag == "thead") and any(one.tag != "th" for one in first.children):
        return ""
    column = sum(_span(one) for one in cell.parent.children if one.place < cell.place)
    for header in first.children:
        if (column := column - _span(header)) < 0:
            return header.text
    return ""


def _span(cell: PageNode) -> int:
    return int(cell.get("colspan")) if re.fullmatch(r"[1-9][0-9]?", cell.get("colspan")) else 1


def words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


def overlap(one: Collection[str], other: Collection[str]) -> float:
    """Dice's measure. Two that are empty are alike."""
    return 2 * len(frozenset(one).intersection(other)) / (len(one) + len(other)) if one or other else 1.0


def weighed(properties: Sequence[Property]) -> float:
    return sum(weight * alike for weight, alike in properties) / sum(weight for weight, _ in properties)
