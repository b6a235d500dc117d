"""`snapshot`: the page as a tree, with a ref for each line."""

import difflib
import json
from collections.abc import Mapping, Sequence

from playwright.async_api import Frame, Locator

from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.commands.capture import page_image
from skillcell_server.browser.engine.page_scripts import SCRIPT_TIMEOUT_MS, ask, branch_out, finder
from skillcell_server.browser.page.elements import Ref, body_of
from skillcell_server.browser.page.snapshot_tree import Node, flatten, pair_up
from skillcell_server.secrets.redaction import Redactor

_HEAT_COLOURS = ("green", "yellow", "red", "blue", "orange", "gray")
_MAX_MARKS = 500


async def snapshot(call: Call) -> str:
    args, tab = call.args, call.tab
    max_depth, heat = args.number("-d", 10_000, 0, 10_000), _heat(call)
    frame = tab.frame
    root = await call.element(args["-s"]) if "-s" in args else body_of(frame)
    # The mode that has refs of its own also reads foreign frames, and waits for frames that never load.
    tree = await root.aria_snapshot_json(boxes=True, timeout=SCRIPT_TIMEOUT_MS)
    passwords = await call.passwords()
    nodes = flatten(tree, passwords)

    refs: dict[str, Ref] = {}
    lines = []
    for node, target in zip(nodes, await _targets(frame, root, nodes), strict=True):
        unwanted = not node.is_control and (
            "-i" in args or ("-c" in args and not node.name and not node.text)
        )
        if node.depth <= max_depth and not unwanted:
            ref = f"@e{len(refs) + 1}"
            refs[ref] = target
            lines.append(node.line(ref))
    if "-i" in args or "-C" in args:
        lines += await _cursor_interactive(frame, root, refs)
    tab.refs = refs

    empty = "(no interactive elements found)" if "-i" in args else "(no accessible elements found)"
    text = Redactor(passwords).text("\n".join(lines)) or empty
    previous, tab.last_snapshot = tab.last_snapshot, text
    if "-D" in args:
        text = _difference(previous, text)
    if "-a" in args or heat is not None:
        text += "\n\n" + await _marked_screenshot(call, refs, heat)
    return text


def _with_role(role: str) -> str:
    return "css=iframe, frame" if role == "iframe" else f"role={role}"


async def _targets(frame: Frame, root: Locator, nodes: Sequence[Node]) -> list[Ref]:
    """Each node's very element. Text stands for the element around it."""
    roles = {node.role for node in nodes} - {"text"}
    branches = [[_with_role(role), finder("gather", role)] for role in roles]
    found = await ask(branch_out(root, finder("beginGathering"), branches), "gathered")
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


async def _cursor_interactive(frame: Frame, root: Locator, refs: dict[str, Ref]) -> list[str]:
    lines = []
    for number, (pin, reasons, name) in enumerate(await ask(root, "cursorInteractive"), 1):
        refs[f"@c{number}"] = Ref(frame, pin)
        lines.append(f"@c{number} [{', '.join(reasons)}] {json.dumps(name, ensure_ascii=False)}")
    return ["", "── cursor-interactive (not in ARIA tree) ──", *lines] if lines else []


def _difference(previous: str | None, current: str) -> str:
    if previous is None:
        return f"{current}\n\n(no previous snapshot to compare with; this one is now the baseline)"
    old, new = previous.split("\n"), current.split("\n")
    lines = ["--- previous snapshot", "+++ current snapshot", ""]
    for change, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if change != "equal":
            lines += [f"- {line}" for line in old[old_from:old_to]]
        lines += [f"{' ' if change == 'equal' else '+'} {line}" for line in new[new_from:new_to]]
    return "\n".join(lines)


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
        await ask(call.tab.frame, "unmark")
    return f"[{kind} screenshot: {await call.save(path, image)}]"
