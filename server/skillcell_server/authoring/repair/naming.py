"""Selectors that might name what was found, the most lasting first. The browser says which do. Pure."""

import json
import re
from collections.abc import Iterator, Sequence

from skillcell_server.authoring.repair.columns import FieldColumn
from skillcell_server.authoring.repair.elements import kind_of, record_of, role_of
from skillcell_server.authoring.repair.outline import PageNode, words
from skillcell_server.browser.page.stable_locators import by_attributes, by_class

_PLAIN_NAME = re.compile(r"[a-z][a-z0-9-]*")
_WORDED = ("title", "alt", "placeholder", "value")
_HOLDERS = 6


def _tag(node: PageNode) -> str:
    return node.tag if _PLAIN_NAME.fullmatch(node.tag) else "*"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _hooks(node: PageNode, values: frozenset[str] = frozenset()) -> list[str]:
    """Without what may belong to one record: its texts, a number, or a class such as `status-paid`."""
    attributes = {name: value for name, value in node.attributes.items() if name not in _WORDED}
    tag = _tag(node)
    hooks = [*by_attributes(tag, attributes), *by_class(tag, attributes)]
    return [
        hook for hook in hooks if not (re.search(r"\d", own := hook.removeprefix(tag)) or words(own) & values)
    ]


def _path(way: Sequence[PageNode], *, counted: bool) -> str:
    return " > ".join(
        _tag(one) + (f":nth-of-type({one.nth})" if counted and len(one.siblings) > 1 else "") for one in way
    )


def row_selectors(rows: Sequence[PageNode]) -> Iterator[str]:
    first = rows[0]
    own = [hook for hook in _hooks(first) if hook in _hooks(rows[-1])]
    yield from own
    holders = [one for one in first.ancestors() if one.holds(rows[-1])]
    inner = f":has(> {_tag(first.children[-1])})" if first.children else ""
    for ending in ("", inner):
        for holder in holders[:_HOLDERS]:
            for hook in _hooks(holder):
                yield f"{hook} > {_path(first.way_from(holder), counted=False)}{ending}"
                yield from (f"{hook} {one}" for one in own[:2])
        for depth in (1, 2, 3, len(holders)):
            yield _path([*holders[:depth][::-1], *first.way_from(holders[0])], counted=False) + ending


def field_selectors(column: FieldColumn, root: str, *, is_list: bool) -> Iterator[str]:
    row, node = column.firsts[0]
    if node is row:
        yield ""
        return
    values = words(column.values[column.rows.index(row)]) if column.attribute is None else frozenset[str]()
    values -= column.caption
    own, way = _hooks(node, values), node.way_from(row)
    yield from own
    holders = [(one, hook) for one in way[-2::-1][:_HOLDERS] for hook in _hooks(one, values)[:2]]
    yield from (f"{hook} {inner}" for _, hook in holders for inner in [_tag(node), *own[:1]])
    if node.tag not in ("div", "span", "td", "p"):
        yield _tag(node)

    def below(holder: PageNode) -> str:
        steps = node.way_from(holder)
        return " > ".join(
            filter(None, [_path(steps[:-1], counted=True), _path(steps[-1:], counted=not is_list)])
        )

    for one in way[::-1][:3] if column.caption else ():
        before = [each for each in one.parent.children if each.place < one.place] if one.parent else []
        if before and before[-1].own_text and words(before[-1].own_text) == column.caption:
            label = f"{_tag(before[-1])}:text-is({_quoted(before[-1].own_text)}) + {_tag(one)}"
            yield label if one is node else f"{label} > {below(one)}"
    yield from (f"{hook} > {below(one)}" for one, hook in holders)
    yield f"{root} > {below(row)}"


def control_selectors(node: PageNode, lasting: Sequence[str], anchors: Sequence[str]) -> Iterator[str]:
    """`lasting` are those that skillify would try. `anchors` are texts that say which record is meant."""
    is_field = kind_of(node) in ("text", "select") or role_of(node) == "combobox"
    value = (node.chosen or node.text) if is_field else ""  # It may stand in a name, and will change.
    is_name = not value or value in anchors or value == node.label
    return (one for one in _control_selectors(node, lasting, anchors) if is_name or value not in one)


def _control_selectors(node: PageNode, lasting: Sequence[str], anchors: Sequence[str]) -> Iterator[str]:
    role = role_of(node) if _PLAIN_NAME.fullmatch(role_of(node)) else ""
    named = [f"role={role}[name={_quoted(name)}]" for name in node.names[:3] if role and len(name) <= 80]
    yield from (one for one in lasting if " >> " not in one)
    yield from named
    yield from lasting
    inner = [*named[:1], *_hooks(node)[:2], _tag(node)]
    for anchor in anchors:
        if record := record_of(node):
            yield from (f"{_tag(record)}:has(:text-is({_quoted(anchor)})) >> {one}" for one in inner)
        for holder in [node, *node.ancestors()][:_HOLDERS]:
            for name, value in holder.attributes.items():
                if anchor in value and _PLAIN_NAME.fullmatch(name):
                    test = f"{_tag(holder)}[{name}={_quoted(value)}]"
                    yield from [test] if holder is node else (f"{test} >> {one}" for one in inner)
    for holder in list(node.ancestors())[:_HOLDERS]:
        yield from (f"{hook} >> {one}" for hook in _hooks(holder)[:2] for one in inner[:2])


def next_selectors(node: PageNode) -> Iterator[str]:
    """None by address or position, which differ from page to page."""
    if node.get("rel") == "next":
        yield f"{_tag(node)}[rel=next]"
    yield from (
        one
        for one in control_selectors(node, (), ())
        if one.startswith("role=") and not re.search(r"\d", one)
    )
    for one in [node, *node.ancestors()][:2]:
        hooks = [hook for hook in _hooks(one) if "next" in hook.lower()]
        yield from (hook if one is node else f"{hook} > {_tag(node)}" for hook in hooks)
