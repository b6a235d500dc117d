"""Playwright's ARIA tree, as the flat list of nodes that `snapshot` prints."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from skillcell_server.secrets.secret import REDACTED

_FIELDS = frozenset({"combobox", "searchbox", "textbox"})
_CONTROLS = _FIELDS | {
    *("button", "checkbox", "link", "listbox", "menuitem", "menuitemcheckbox", "menuitemradio"),
    *("option", "radio", "slider", "spinbutton", "switch", "tab", "treeitem"),
}
_STATES = ("checked", "disabled", "expanded", "invalid", "level", "pressed", "required", "selected")


@dataclass(frozen=True)
class Node:
    depth: int
    parent: int | None
    """A position in the list."""
    role: str
    name: str
    text: str
    states: str
    box: tuple[int, ...]

    @property
    def is_control(self) -> bool:
        return self.role in _CONTROLS

    def line(self, ref: str) -> str:
        name = f" {json.dumps(self.name, ensure_ascii=False)}" if self.name else ""
        text = f": {self.text}" if self.text else ""
        return f"{'  ' * self.depth}{ref} [{self.role}]{name}{self.states}{text}"


def flatten(tree: Sequence[Any], passwords: Sequence[str], top_depth: int = 0) -> list[Node]:
    hidden = {" ".join(password.split()) for password in passwords}
    nodes: list[Node] = []
    waiting: list[tuple[Any, int, int | None]] = [(entry, top_depth, None) for entry in reversed(tree)]
    while waiting:
        entry, depth, parent = waiting.pop()
        if isinstance(entry, str):
            entry = {"role": "text", "text": entry}
        role, text = entry["role"], entry.get("text", "")
        if text and text in hidden and role in _FIELDS:
            text = REDACTED
        set_states = [(key, entry[key]) for key in _STATES if entry.get(key)]
        states = "".join(f" [{key}]" if value is True else f" [{key}={value}]" for key, value in set_states)
        box = (
            tuple(round(entry["box"][key]) for key in ("x", "y", "width", "height")) if "box" in entry else ()
        )
        waiting += [(child, depth + 1, len(nodes)) for child in reversed(entry.get("children", ()))]
        nodes.append(Node(depth, parent, role, entry.get("name", ""), text, states, box))
    return nodes


def with_ancestors(nodes: Sequence[Node], chosen: Iterable[bool]) -> list[int]:
    """The positions of the chosen nodes, and of those under which they are indented."""
    kept: list[int] = []
    unlisted: list[int] = []
    for position, is_chosen in enumerate(chosen):
        while unlisted and nodes[unlisted[-1]].depth >= nodes[position].depth:
            unlisted.pop()
        unlisted.append(position)
        if is_chosen:
            kept += unlisted
            unlisted = []
    return kept


def pair_up(nodes: Sequence[Node], elements: Sequence[tuple[str, Sequence[int], str]]) -> list[str | None]:
    """Each node's pin, out of `elements` (role, box, pin): by its box, or by order if it has moved."""
    by_box: defaultdict[object, deque[str]] = defaultdict(deque)
    by_role: defaultdict[str, list[str]] = defaultdict(list)
    for role, box, pin in elements:
        by_box[role, tuple(box)].append(pin)
        by_role[role].append(pin)
    totals = Counter(node.role for node in nodes)
    seen: Counter[str] = Counter()
    pins: list[str | None] = []
    for node in nodes:
        if same_place := by_box[node.role, node.box]:
            pins.append(same_place.popleft())
        else:
            in_order = by_role[node.role]
            pins.append(in_order[seen[node.role]] if len(in_order) == totals[node.role] else None)
        seen[node.role] += 1
    return pins
