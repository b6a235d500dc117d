"""The selectors that commands take: CSS, `text=`, `nth=` and `role=`, joined by `>>`."""

import re
from collections.abc import Callable
from functools import partial

from skillcell.fetched import css
from skillcell.fetched.faults import Unreadable, misuse
from skillcell.fetched.styles import Styles
from skillcell.fetched.tree import Document, Element, squeeze

_ENGINE = re.compile(r"([\w:-]+)=(.*)", re.DOTALL)
_ROLE = re.compile(
    r"""(link|button|textbox|searchbox|combobox)(?:\[name=(["'])((?:(?!\2)[^\\]|\\.)*)\2\s*([is]?)\])?"""
)
_INPUT_ROLES = {"search": "searchbox", "submit": "button", "button": "button", "reset": "button"}
_INPUT_ROLES |= dict.fromkeys(("", "text", "email", "tel", "url"), "textbox")

Narrow = Callable[[list[Element]], list[Element]]


class PageLocator:
    """With `styles` it takes `role=`. A name may hold generated content, so that is only for controls."""

    def __init__(self, selector: str, document: Document, styles: Styles | None = None) -> None:
        if not selector.strip():
            raise misuse("a selector cannot be empty")
        self._document, self._styles = document, styles
        try:
            self._steps = [self._step(part) for part in css.split(selector, ">>")]
        except css.Unsupported:
            raise Unreadable(
                f"the selector {selector[:200]!r} is malformed, or is not one of those for fetched pages",
                "use plain CSS, :has-text(), text= or nth=",
            ) from None

    def find(self, root: Element | None = None) -> list[Element]:
        found = [root or self._document.root]
        for step in self._steps:
            found = step(found)
        return found

    def _step(self, part: str) -> Narrow:
        engine, body = found.groups() if (found := _ENGINE.fullmatch(part)) else ("css", part)
        search: Callable[[Element], list[Element]]
        if engine == "nth" and re.fullmatch(r"-1|[0-9]{1,9}", body):
            return lambda roots: roots[int(body) :][:1]
        if engine == "css":
            search = partial(_by_css, [css.Selector(one, self._document) for one in css.split(body, ",")])
        elif engine == "text" and (text := re.fullmatch(r'"([^"\\]+)"|([^/"\'].*)', body, re.DOTALL)):
            search = partial(self._by_text, squeeze(text[1] or text[2]), bool(text[1]))
        elif engine == "role" and self._styles and (role := _ROLE.fullmatch(body)):
            search = partial(
                self._by_role, role[1], role[3] and re.sub(r"\\(.)", r"\1", role[3]), role[4] == "i"
            )
        else:
            raise css.Unsupported
        return lambda roots: list(dict.fromkeys(one for root in roots for one in search(root)))

    def _by_text(self, text: str, is_exact: bool, root: Element) -> list[Element]:
        def holds(one: Element) -> bool:
            if is_exact and one.tag != "input":
                return any(isinstance(node, str) and squeeze(node) == text for node in one.nodes)
            whole = css.matched_text(one)
            return whole == text if is_exact else text.lower() in whole.lower()

        candidates = self._document.elements[root.index or 1 : root.end]
        found = (one for one in candidates if holds(one) and not css.is_unread(one))
        return [one for one in found if is_exact or not any(map(holds, one.children))]

    def _by_role(self, role: str, name: str | None, any_case: bool, root: Element) -> list[Element]:
        assert self._styles
        fold: Callable[[str], str] = str.upper if any_case else str
        return [
            one
            for one in self._document.within(root)
            if _role_of(one) == role
            and (name is None or fold(self._name_of(one)) == fold(squeeze(name)))
            and all(outer.word("aria-hidden") != "true" for outer in one.path())
            and self._styles.is_shown(one)
        ]

    def _name_of(self, element: Element) -> str:
        elements = self._document.elements
        labels = [
            one
            for name in element.word("aria-labelledby").split()
            for one in elements
            if one.word("id") == name
        ]
        if not labels and (label := squeeze(element.get("aria-label") or "")):
            return label
        if not labels and element.tag in ("input", "select", "textarea"):
            own_id = element.get("id")
            labels = [one for one in elements if one.tag == "label" and own_id and one.get("for") == own_id]
            labels += [one for one in element.path() if one.tag == "label" and one not in labels]
        if labels:
            return squeeze(" ".join(map(_spoken, labels)))
        if element.tag == "input" and _role_of(element) == "button":
            return squeeze(element.get("value") or element.word("type").title())
        return squeeze(_spoken(element)) or squeeze(element.get("title") or element.get("placeholder") or "")


def _by_css(selectors: list[css.Selector], root: Element) -> list[Element]:
    found = [one for selector in selectors for one in selector.find(css.SearchScope(root))]
    return sorted(set(found), key=lambda one: one.index) if selectors[1:] else found


def _role_of(element: Element) -> str:
    if role := element.word("role"):
        return role
    if element.tag == "input":
        return _INPUT_ROLES.get(element.word("type"), "")
    if element.tag == "a":
        return "link" if "href" in element.attributes else ""
    return {"button": "button", "textarea": "textbox", "select": "combobox"}.get(element.tag, "")


def _spoken(element: Element) -> str:
    if element.tag in ("select", "textarea", "script", "style") or element.word("aria-hidden") == "true":
        return ""
    inner = (
        node if isinstance(node, str) else node.get("aria-label") or _spoken(node) for node in element.nodes
    )
    return element.get("alt") or "".join(inner)
