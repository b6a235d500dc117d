"""Playwright's ARIA tree, as the flat list of nodes that `snapshot` prints."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from skillcell_server.secrets.secret import REDACTED

_CONTROLS = frozenset(
    {"button", "checkbox", "combobox", "link", "listbox", "menuitem", "menuitemcheckbox", "menuitemradio", "option"}
    | {"radio", "searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem"}
)
# Playwright leaves out such a node's name where its children spell it.
_NAMED_BY_CONTENT = frozenset(
    {"button", "cell", "checkbox", "columnheader", "gridcell", "heading", "link", "menuitem", "option", "radio"}
    | {"menuitemcheckbox", "menuitemradio", "row", "rowheader", "switch", "tab", "tooltip", "treeitem"}
)
_STATES = ("checked", "disabled", "expanded", "invalid", "level", "pressed", "required", "selected")

Tree = Sequence[dict[str, Any] | str]


@dataclass
class Node:
    depth: int
    role: str
    name: str = ""
    text: str = ""
    states: str = ""
    handle: str | None = None
    """Playwright's ref. Text, and what cannot be pointed at, such as an option, has none."""
    holder: str | None = None
    """That of the nearest ancestor that has one."""

    @property
    def is_control(self) -> bool:
        return self.role in _CONTROLS

    def line(self, ref: str) -> str:
        name = f" {json.dumps(self.name, ensure_ascii=False)}" if self.name else ""
        return f"{'  ' * self.depth}{ref} [{self.role}]{name}{self.states}{': ' + self.text if self.text else ''}"


def flatten(tree: Tree, passwords: Sequence[str]) -> list[Node]:
    hidden = {" ".join(password.split()) for password in passwords}
    return list(_walk([_masked(node, hidden) for node in tree], 0, None))


def _masked(node: dict[str, Any] | str, hidden: set[str]) -> dict[str, Any]:
    if isinstance(node, str):
        return {"role": "text", "text": node}
    if node["role"] == "iframe":
        return {"role": "iframe", "ref": node.get("ref")}
    children = [_masked(child, hidden) for child in node.get("children", ())]
    if node["role"] in ("textbox", "searchbox", "combobox"):
        children = [child | {"text": REDACTED} if child.get("text") in hidden else child for child in children]
        if node.get("text") in hidden:
            node = node | {"text": REDACTED}
    return node | {"children": children}


def _content(node: dict[str, Any]) -> str:
    inner = [node.get("text"), *(child.get("name") or _content(child) for child in node.get("children", ()))]
    return " ".join(filter(None, inner))


def _walk(tree: Sequence[dict[str, Any]], depth: int, holder: str | None) -> Iterator[Node]:
    for entry in tree:
        role, name, text = entry["role"], entry.get("name", ""), entry.get("text", "")
        handle, children = entry.get("ref"), entry.get("children", ())
        if role == "text" or (role == "generic" and not name):
            if text:
                yield Node(depth, "text", text=text, holder=handle or holder)
            yield from _walk(children, depth, handle or holder)
            continue
        if not name and role in _NAMED_BY_CONTENT:
            name = _content(entry)
        inside = list(_walk(children, depth + 1, handle or holder))
        if inside and all(node.role == "text" for node in inside):
            text, inside = " ".join(node.text for node in inside), []
        states = "".join(f" [{key}]" if entry[key] is True else f" [{key}={entry[key]}]" for key in _STATES if entry.get(key))
        yield Node(depth, role, name, "" if text == name else text, states, handle, holder)
        yield from inside
