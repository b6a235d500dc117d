"""Finds a recorded control on another page, by the weighted likeness of its properties. Pure."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from skillcell_server.authoring.repair import meaning
from skillcell_server.authoring.repair.outline import (
    TEST_IDS,
    Outline,
    PageNode,
    Property,
    overlap,
    weighed,
    words,
)
from skillcell_server.authoring.repair.verdict import Choice, Scored, choose

_INPUT_ROLES = {
    **dict.fromkeys(("submit", "button", "image", "reset", "file"), "button"),
    **{
        "checkbox": "checkbox",
        "radio": "radio",
        "search": "searchbox",
        "number": "spinbutton",
        "range": "slider",
    },
}
_TAG_ROLES = {"button": "button", "select": "combobox", "textarea": "textbox", "option": "option"}
_PRESSED = ("button", "link", "menuitem", "tab", "option", "treeitem")
_TICKED = ("checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio")
_NEIGHBOURS = 6
_SAME_FORM = 0.4  # Two forms of one site share a token's field, and little else.
_FAR_PIXELS = 800


def role_of(node: PageNode) -> str:
    if stated := node.get("role").split():
        return stated[0]
    if node.tag == "input":
        return _INPUT_ROLES.get(node.get("type").lower(), "textbox")
    if node.tag in ("h1", "h2", "h3", "h4", "h5", "h6"):
        return "heading"
    return "link" if node.tag == "a" and "href" in node.attributes else _TAG_ROLES.get(node.tag, "")


def kind_of(node: PageNode) -> str:
    """One element can stand for another only if it is used in the same way."""
    if node.tag == "input" and (kind := node.get("type").lower()) in ("file", "password", "hidden"):
        return kind
    if node.tag in ("select", "iframe"):
        return node.tag
    if node.takes_text:
        return "text"
    role = role_of(node)
    return "tick" if role in _TICKED else "press" if role in _PRESSED or node.tag == "summary" else "other"


def record_of(node: PageNode) -> PageNode | None:
    """The row of a list of data that it is in. A menu is no such list."""
    way = [node, *node.ancestors()]
    if any(
        one.tag in ("nav", "header", "footer", "thead") or one.get("role") in ("menu", "tablist")
        for one in way
    ):
        return None
    rows = (
        one for one in way if one.tag in ("tr", "li", "article") or one.get("role") in ("row", "listitem")
    )
    return next(rows, None) or (_card_of(node) if node.tag in ("a", "button") else None)


def _card_of(node: PageNode) -> PageNode | None:
    """A holder whose siblings have its classes, and such a control too."""

    def has_one(card: PageNode) -> bool:
        return any((one.tag, one.classes) == (node.tag, node.classes) for one in card.subtree)

    cards = (one for one in node.ancestors() if one.classes)
    return next(
        (c for c in cards if sum(one.classes == c.classes and has_one(one) for one in c.siblings) > 1), None
    )


@dataclass(frozen=True)
class ControlTraits:
    node: PageNode
    names: tuple[frozenset[str], ...]
    field: str  # the name under which a form sends it
    test_id: str
    address: str
    options: frozenset[str]
    form: frozenset[str]
    form_address: str
    constants: Mapping[str, str]  # its form's hidden ones
    is_sole: bool  # the only one of its sort in its form
    has_fields: bool  # Its form has something to fill in.
    neighbours: frozenset[str]


def _traits(node: PageNode) -> ControlTraits:
    kind = kind_of(node)
    # What a field shows is its value, and no name.
    own = [one for one in node.names if one != node.text] if kind in ("text", "select") else node.names
    names = [*own, node.label, node.get("placeholder"), node.text if kind == "other" else ""]
    if kind in ("text", "select", "tick") and not any(names):
        names = [node.caption]
    form = next((one for one in node.ancestors() if one.tag == "form"), None)
    controls = (
        [one for one in form.subtree if one.tag in ("input", "select", "textarea", "button")] if form else []
    )
    is_choice = kind == "tick" or node.tag == "button"
    return ControlTraits(
        node=node,
        names=tuple(filter(None, map(words, dict.fromkeys(names)))),
        field=node.get("name") and node.get("name") + (f"={node.get('value')}" if is_choice else ""),
        test_id=next(filter(None, map(node.get, TEST_IDS)), ""),
        address=_address(
            node.get("href") or node.get("formaction") or (node.get("src") if kind == "iframe" else "")
        ),
        options=node.content if kind == "select" else frozenset(),
        form=frozenset(
            filter(None, [*(one.get("name") for one in controls), form.get("action") if form else ""])
        ),
        form_address=_address(form.get("action")) if form else "",
        constants=meaning.hidden_constants(controls),
        is_sole=[one for one in controls if kind_of(one) == kind and one.shown] == [node],
        has_fields=any(kind_of(one) not in ("press", "hidden") for one in controls),
        neighbours=_neighbours(node),
    )


def _address(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if parts.scheme == "javascript" else parts._replace(scheme="", netloc="").geturl().rstrip("#")


def _neighbours(node: PageNode) -> frozenset[str]:
    def nearest(nodes: Sequence[PageNode]) -> list[str]:
        texts = (one.own_text for one in nodes if one.shown and one.tag != "option")
        return [text for text in texts if text][:_NEIGHBOURS]

    before = node.page[max(node.place - 60, 0) : node.place][::-1]
    return words(" ".join(nearest(before) + nearest(node.page[node.end + 1 : node.end + 61])))


def _name_likeness(old: ControlTraits, new: ControlTraits) -> float:
    return max((overlap(one, other) for one in old.names for other in new.names), default=0)


def _likeness(old: ControlTraits, new: ControlTraits) -> float:
    before, now = old.node, new.node

    def stated(weight: float, one: object, other: object, alike: float | None = None) -> Property:
        """Counts if the recorded element had it, and for half if the other says nothing."""
        return weight * bool(one) * (1 if other else 0.5), float(one == other) if alike is None else alike

    distance = math.dist(before.box[:2], now.box[:2])
    areas = sorted(max(one.box[2] * one.box[3], 1) for one in (before, now))
    return weighed(
        [
            (2.5 * bool(old.names), _name_likeness(old, new)),
            stated(2.5, old.field, new.field),
            stated(2.5, old.address, new.address),
            stated(2, old.test_id, new.test_id),
            stated(1.5, before.get("id"), now.get("id")),
            stated(1.5, old.options, new.options, overlap(old.options, new.options)),
            stated(1.5, old.form, True, overlap(old.form, new.form)),
            stated(0.7, before.marks, now.marks, overlap(before.marks, now.marks)),
            stated(0.5, before.get("type"), now.get("type")),
            (0.5, before.tag == now.tag),
            (0.5, role_of(before) == role_of(now)),
            (1.2, overlap(old.neighbours, new.neighbours)),
            (1, overlap(before.setting, now.setting)),
            (0.5, overlap(words(before.heading), words(now.heading))),
            (0.4, max(0, 1 - distance / _FAR_PIXELS)),
            (0.2, areas[0] / areas[1]),
        ]
    )


def _holds_for_all_names(
    test: Callable[[meaning.Name, meaning.Name], bool], old: ControlTraits, new: ControlTraits
) -> bool:
    return bool(old.names) and all(
        any(test(one, other) for other in new.names) and one not in new.names for one in old.names
    )


def _contradicts(old: ControlTraits, new: ControlTraits) -> bool:
    """It says that it does something else, however alike the rest is. A toggle keeps its id and address."""
    if kind_of(old.node) not in ("press", "tick", "other"):
        return False
    return (
        meaning.is_for_another_record(old.address or old.form_address, new.address or new.form_address)
        or any(new.constants.get(name, value) != value for name, value in old.constants.items())
        or _holds_for_all_names(meaning.are_opposites, old, new)
    )


def _is_in_another_form(old: ControlTraits, new: ControlTraits) -> bool:
    headings = overlap(words(old.node.heading), words(new.node.heading))
    return bool(old.form) and overlap(old.form, new.form) < _SAME_FORM and headings < 0.5


def _what_sets_apart(old: ControlTraits, new: ControlTraits) -> str:
    """A name or an address alone may be the day's data, as a headline's is."""
    before, now = old.node, new.node
    if before.get("name") and now.get("name") not in ("", before.get("name")):
        return "has another field name"
    if _is_in_another_form(old, new):
        return "is in another form, under another heading"
    is_elsewhere = max(overlap(before.setting, now.setting), overlap(old.neighbours, new.neighbours)) < 0.5
    if is_elsewhere and old.address and new.address and overlap(words(old.address), words(new.address)) < 0.5:
        return "leads to another address, from another part of the page"
    return ""


def _is_known(old: ControlTraits, new: ControlTraits) -> bool:
    before, now = old.node, new.node
    if _contradicts(old, new):
        return False
    purposes = [(old.field, new.field), (old.address, new.address), (old.test_id, new.test_id)]
    if any(one and one == other for one, other in purposes):
        return True
    if _is_in_another_form(old, new):
        return False
    if any(one and other for one, other in purposes):  # It says that it is for something else.
        return _name_likeness(old, new) == 1 and overlap(old.neighbours, new.neighbours) >= 0.5
    if _name_likeness(old, new) == 1 or (before.get("id") and before.get("id") == now.get("id")):
        return True
    if not (old.names or new.names) and before.marks and before.marks == now.marks:
        return True  # Nothing but its classes names it, as with many an editor.
    if kind_of(before) == "press" and _holds_for_all_names(meaning.does_more_or_less, old, new):
        return False
    is_reworded = any(
        (one <= other or other <= one) and overlap(one, other) >= 0.5
        for one in old.names
        for other in new.names
    )
    return is_reworded or _is_its_forms_only_one(old, new)


def _is_its_forms_only_one(old: ControlTraits, new: ControlTraits) -> bool:
    if not (old.is_sole and new.is_sole and old.form and overlap(old.form, new.form) >= 0.7):
        return False
    if not (old.has_fields and new.has_fields):  # As on a page that asks "Are you sure?".
        is_same_request = old.form_address == new.form_address != "" and old.constants == new.constants
        return is_same_request and _name_likeness(old, new) >= 0.5
    # A button with a wholly new name may do something new, unless the form itself says what it does.
    says_the_same = bool(old.constants) and old.constants == new.constants
    return kind_of(old.node) != "press" or says_the_same or _name_likeness(old, new) >= 0.5


def _is_same(one: PageNode, other: PageNode) -> bool:
    address = _address(one.get("href"))
    leads_there_too = address[:1] not in ("", "#") and one.get("href") == other.get("href")
    return leads_there_too or (one.is_nested_with(other) and one.text == other.text)


class ElementSearch:
    def __init__(self, recorded: PageNode) -> None:
        self._recorded = recorded
        self._known: dict[PageNode, ControlTraits] = {}

    def choose(self, page: Outline, within: Sequence[PageNode] | None = None) -> Choice[PageNode]:
        scored = [self.score(one) for one in self._of_its_kind(page) if within is None or one in within]
        return choose(scored, likeness_to_others=self.likeness_to_others, is_same=_is_same)

    def score(self, node: PageNode) -> Scored[PageNode]:
        old, new = self._traits(self._recorded), self._traits(node)
        return Scored(node, _likeness(old, new), _is_known(old, new))

    def what_sets_apart(self, node: PageNode) -> str:
        """Why it is another control, even if it has the recorded one's name. Empty if it may be that one."""
        old, new = self._traits(self._recorded), self._traits(node)
        return "" if _is_known(old, new) else _what_sets_apart(old, new)

    def likeness_to_others(self, node: PageNode) -> float:
        others = (one for one in self._of_its_kind(self._recorded.page) if not _is_same(one, self._recorded))
        return max((_likeness(self._traits(one), self._traits(node)) for one in others), default=0)

    def _of_its_kind(self, page: Outline) -> list[PageNode]:
        kind = kind_of(self._recorded)
        # A plain element that takes clicks may become a button. File inputs and checkboxes are often hidden.
        kinds = (kind, "press") if kind == "other" else (kind,)
        may_hide = kind == "file" or not self._recorded.shown
        return [one for one in page if (one.shown or may_hide) and kind_of(one) in kinds]

    def _traits(self, node: PageNode) -> ControlTraits:
        if node not in self._known:
            self._known[node] = _traits(node)
        return self._known[node]
