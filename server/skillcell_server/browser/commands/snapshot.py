"""`snapshot`: the page as a tree, with a ref for each line."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from playwright.async_api import Frame, Locator

from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.commands.capture import page_image
from skillcell_server.browser.engine.driver import aria_tree
from skillcell_server.browser.engine.page_scripts import SCRIPT_TIMEOUT_MS, ask, branch_out, finder
from skillcell_server.browser.page.click_listeners import reveal_click_listeners
from skillcell_server.browser.page.elements import Ref, body_of
from skillcell_server.browser.page.frames import foreign_url, require_own
from skillcell_server.browser.page.snapshot_tree import Node, flatten, pair_up, with_ancestors
from skillcell_server.browser.page.target import frame_inside
from skillcell_server.secrets.marking import Marked
from skillcell_server.secrets.redaction import Redactor

_HEAT_COLOURS = ("green", "yellow", "red", "blue", "orange", "gray")
_MAX_MARKS = 500
_NODES_AT_A_TIME = 500
_OWN_WORDS = re.compile(r"(?m)^[-+ ]*@(e\d+ \[[a-z]+\]|c\d+)")


@dataclass(frozen=True)
class TreeEntry:
    node: Node
    target: Ref


@dataclass
class PageTree:
    """One frame's nodes or, with --frames, those of its permitted frames too."""

    entries: list[TreeEntry] = field(default_factory=list)
    roots: list[tuple[Frame, Locator]] = field(default_factory=list)
    holders: dict[Frame, Ref] = field(default_factory=dict)
    passwords: list[str] = field(default_factory=list)


async def snapshot(call: Call) -> str:
    args, tab = call.args, call.tab
    max_depth, heat = args.number("-d", 10_000, 0, 10_000), _heat(call)
    if "--find" in args and not args["--find"].strip():
        raise args.misuse("--find needs some text")
    tree = PageTree()
    await _read(call, tree, tab.frame, await call.element(args["-s"]) if "-s" in args else body_of(tab.frame))

    def is_wanted(node: Node) -> bool:
        if node.is_control or (node.role == "iframe" and "--frames" in args):
            return node.depth <= max_depth
        return (
            node.depth <= max_depth and "-i" not in args and bool("-c" not in args or node.name or node.text)
        )

    shown, refs = await asyncio.to_thread(_numbered, tree, is_wanted)
    clickable = await _cursor_interactive(tree, refs) if "-i" in args or "-C" in args else []
    for frame, _ in tree.roots[1:]:
        require_own(frame, tab.sites)  # It may have moved to another site while it was being read.
    tab.refs, tab.frame_holders = refs, tree.holders

    text = await asyncio.to_thread(_render, call, shown, clickable, tree.passwords)
    previous, tab.last_snapshot = tab.last_snapshot, text
    if "-D" in args:
        text = await asyncio.to_thread(_difference, previous, text)
    if "-a" in args or heat is not None:
        text += "\n\n" + await _marked_screenshot(call, refs, heat)
    return Marked(text, _OWN_WORDS)


async def _read(call: Call, tree: PageTree, frame: Frame, root: Locator, depth: int = 0) -> None:
    # The mode that has refs of its own also reads foreign frames, and waits for frames that never load.
    aria = await aria_tree(root, SCRIPT_TIMEOUT_MS)
    passwords = await ask(frame, "passwords")
    nodes = await asyncio.to_thread(flatten, aria, passwords, depth)
    del aria  # Each collection of garbage would walk it.
    tree.roots.append((frame, root))
    tree.passwords += passwords
    targets, texts = await _targets(frame, root, nodes)
    for position, (node, target) in enumerate(zip(nodes, targets, strict=True), 1):
        if position % _NODES_AT_A_TIME == 0:
            await asyncio.sleep(0)
        if not (node.role == "iframe" and "--frames" in call.args):
            # -i leaves out the child nodes that say what a nameless control is.
            is_bare = "-i" in call.args and node.is_control and not (node.name or node.text)
            shown = replace(node, text=texts.get(target.pin, "")) if is_bare else node
            tree.entries.append(TreeEntry(shown, target))
            continue
        inner = None if target.role else await frame_inside(target.locator)
        if not (inner and inner.url):
            tree.entries.append(TreeEntry(replace(node, text="(not loaded)"), target))
        elif foreign_url(inner, call.tab.sites):
            tree.entries.append(TreeEntry(replace(node, text="(outside the allowed hosts)"), target))
        else:
            tree.entries.append(TreeEntry(node, target))
            tree.holders[inner] = target
            await _read(call, tree, inner, body_of(inner), node.depth + 1)


def _numbered(tree: PageTree, is_wanted: Callable[[Node], bool]) -> tuple[list[Node], dict[str, Ref]]:
    shown = [entry for entry in tree.entries if is_wanted(entry.node)]
    return [entry.node for entry in shown], {f"@e{n}": entry.target for n, entry in enumerate(shown, 1)}


def _render(call: Call, nodes: Sequence[Node], clickable: Sequence[str], passwords: Sequence[str]) -> str:
    hide_passwords = Redactor(passwords).text
    lines = [node.line(f"@e{number}") for number, node in enumerate(nodes, 1)]
    empty = "(no interactive elements found)" if "-i" in call.args else "(no accessible elements found)"
    if (wanted := call.args.get("--find")) is not None:

        def matches(line: str) -> bool:
            # What is redacted is not searched, or a secret could be guessed letter by letter.
            said = call.state.redactor.text(hide_passwords(line.lstrip().partition(" ")[2]))
            return _folded(wanted) in _folded(said.replace('\\"', '"').replace("\\\\", "\\"))

        lines = [lines[position] for position in with_ancestors(nodes, map(matches, lines))]
        clickable, empty = list(filter(matches, clickable)), "(no element has that text)"
    if clickable:
        lines += ["", "── cursor-interactive (not in ARIA tree) ──", *clickable]
    return hide_passwords(Marked("\n".join(lines), _OWN_WORDS)) or empty


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _with_role(role: str) -> str:
    return "css=iframe, frame" if role == "iframe" else f"role={role}"


async def _targets(frame: Frame, root: Locator, nodes: Sequence[Node]) -> tuple[list[Ref], dict[str, str]]:
    """Each node's very element, and the text in some of them. Text stands for the element around it."""
    roles = {node.role for node in nodes} - {"text"}
    branches = [[_with_role(role), finder("gather", role)] for role in roles]
    found = await ask(branch_out(root, finder("beginGathering"), branches), "gathered")
    return await asyncio.to_thread(_refs_of, frame, nodes, found), found["texts"]


def _refs_of(frame: Frame, nodes: Sequence[Node], found: Mapping[str, Any]) -> list[Ref]:
    whole = Ref(frame, found["root"])
    targets: list[Ref] = []
    for node, pin in zip(nodes, pair_up(nodes, found["elements"]), strict=True):
        if node.role == "text":
            targets.append(whole if node.parent is None else targets[node.parent])
        elif node.role == "iframe" and pin:
            targets.append(Ref(frame, pin))
        else:
            targets.append(Ref(frame, pin or whole.pin, node.role, node.name))
    return targets


async def _cursor_interactive(tree: PageTree, refs: dict[str, Ref]) -> list[str]:
    lines: list[str] = []
    for frame, root in tree.roots:
        await reveal_click_listeners(frame)
        for pin, reasons, name in await ask(root, "cursorInteractive"):
            ref = f"@c{len(lines) + 1}"
            refs[ref] = Ref(frame, pin)
            lines.append(f"{ref} [{', '.join(reasons)}] {json.dumps(name, ensure_ascii=False)}")
    return lines


def _difference(previous: str | None, current: str) -> str:
    """Lines have their refs' numbers, so those that two snapshots share are unique and in one order."""
    if previous is None:
        return f"{current}\n\n(no previous snapshot to compare with; this one is now the baseline)"
    old = previous.split("\n")
    positions = {line: position for position, line in enumerate(old)}
    lines, added, done = ["--- previous snapshot", "+++ current snapshot", ""], [], 0
    for line in current.split("\n"):
        if (position := positions.get(line, -1)) < done:
            added.append(f"+ {line}")
        else:
            lines += [*(f"- {gone}" for gone in old[done:position]), *added, f"  {line}"]
            added, done = [], position + 1
    return "\n".join([*lines, *(f"- {gone}" for gone in old[done:]), *added])


def _heat(call: Call) -> dict[str, str] | None:
    if "-H" not in call.args:
        return None
    try:
        heat = json.loads(call.args["-H"])
    except (ValueError, RecursionError):
        heat = None
    if not isinstance(heat, dict) or not all(colour in _HEAT_COLOURS for colour in heat.values()):
        raise call.args.misuse(f'-H takes JSON like {{"@e1": "red"}}, with {", ".join(_HEAT_COLOURS)}')
    return {"@" + ref.removeprefix("@"): colour for ref, colour in heat.items()}


async def _marked_screenshot(call: Call, refs: Mapping[str, Ref], heat: Mapping[str, str] | None) -> str:
    colours = dict.fromkeys(refs, "red") if heat is None else heat
    try:
        for ref in [ref for ref in colours if ref in refs][:_MAX_MARKS]:
            call.state.deadline.restart()
            if await refs[ref].is_live():
                await ask(refs[ref].locator, "mark", [ref, colours[ref], heat is not None])
        kind = "annotated" if heat is None else "heatmap"
        path = call.args.get("-o") or f"{kind}.png"
        image = await page_image(call, path)
    finally:
        for frame in {call.tab.frame, *(ref.frame for ref in refs.values())}:
            await ask(frame, "unmark")
    return f"[{kind} screenshot: {await call.save(path, image)}]"
