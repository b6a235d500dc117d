"""A page's elements, as a browser with scripts enabled would parse them."""

import re
from collections.abc import Iterator
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from skillcell.fetched.charsets import label_in
from skillcell.fetched.faults import Unreadable
from skillcell.fetched.urls import resolve

# What JavaScript takes for white space, which is not what Python takes for it.
_SPACES = re.compile("[\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]+")
_CLASS = re.compile(r"[^ \t\n\f\r]+")
# The parser has scripts off. It reads <noframes> as a browser reads <noscript>: as text, in head or body.
_NOSCRIPT = re.compile(r"(</?)(noscript)(?=[\s/>])", re.IGNORECASE)
_MASKED = re.compile(r"noframes skillcell-was-(noscript) ", re.IGNORECASE)
_RUNS = re.compile(r"|module|(text|application)/(x-)?(java|ecma|j|live)script.*")
_FORM_AS_WRITTEN = re.compile(r"<form[\s>].*?(?:</form\b|\Z)", re.IGNORECASE | re.DOTALL)
_CONTROL_TAG = re.compile(r"<(?:input|select|textarea|button)[\s/>]", re.IGNORECASE)
_DEEPEST = 200
_STARTS_HTML = frozenset({"foreignObject", "desc", "title"})


def squeeze(text: str) -> str:
    return _SPACES.sub(" ", text).strip(" ")


class Element:
    """The document is one too, with the tag "". Its descendants are `elements[index + 1 : end]`."""

    __slots__ = (
        "attributes",
        "children",
        "classes",
        "end",
        "index",
        "is_html",
        "nodes",
        "parent",
        "place",
        "tag",
    )

    def __init__(self, tag: str, attributes: dict[str, str], parent: "Element | None", index: int) -> None:
        self.tag, self.attributes, self.parent, self.index, self.end = tag, attributes, parent, index, 0
        self.classes: list[str] = _CLASS.findall(attributes["class"]) if "class" in attributes else []
        self.nodes: list[Element | str] = []
        self.children: list[Element] = []
        self.place = len(parent.children) if parent else 0
        within_html = not parent or parent.is_html or parent.tag in _STARTS_HTML
        self.is_html: bool = within_html and tag not in ("svg", "math")

    def get(self, name: str) -> str | None:
        return self.attributes.get(name.lower() if self.is_html else name)

    def word(self, name: str) -> str:
        return self.attributes.get(name, "").lower()

    def text(self) -> str:
        return "".join([node if isinstance(node, str) else node.text() for node in self.nodes])

    def path(self) -> Iterator["Element"]:
        """Itself and its ancestors, innermost first."""
        element = self
        while element.parent:
            yield element
            element = element.parent

    def describe(self) -> str:
        return ".".join([self.tag, *self.classes[:2]])[:80]


class Document:
    def __init__(self, html: str, url: str) -> None:
        self.url = url
        masked, self._masks = _NOSCRIPT.subn(r"\1noframes skillcell-was-\2 ", html)
        top = LexborHTMLParser(masked).root
        assert top and top.parent
        self.root = Element("", {}, None, 0)
        self.elements = [self.root]
        self._fill(self.root, top.parent, 0)
        self._html = html
        if any("shadowrootmode" in one.attributes for one in self.named("template")):
            raise Unreadable("the page has a shadow root")

    def named(self, *tags: str) -> list[Element]:
        return [element for element in self.elements if element.tag in tags]

    def within(self, element: Element) -> list[Element]:
        return self.elements[element.index + 1 : element.end]

    @cached_property
    def base(self) -> str:
        href = next((one.attributes["href"] for one in self.named("base") if "href" in one.attributes), "")
        if not re.match(r"https?://[^/]+/", base := resolve(href, self.url)):
            raise Unreadable("the page's <base> is no web address")
        return base

    @cached_property
    def has_quirks(self) -> bool:
        """Then classes and ids match in any case. The parser shows its mode by where it puts a table."""
        start = self._html[: self._html.lower().find(">", self._html.lower().find("<!doctype")) + 1]
        return "<!doctype" not in start.lower() or bool(
            LexborHTMLParser(f"{start}<p><table>").css("p > table")
        )

    @cached_property
    def has_scripts(self) -> bool:
        runs = any(_RUNS.fullmatch(script.word("type").strip()) for script in self.named("script"))
        return runs or any(map(_has_handler, self.elements))

    @cached_property
    def may_have_strayed_controls(self) -> bool:
        """A control belongs to the form whose tags it is written between, even if the tree has it outside."""
        written = sum(len(_CONTROL_TAG.findall(form)) for form in _FORM_AS_WRITTEN.findall(self._html))
        controls = self.named("input", "select", "textarea", "button")
        return written > sum(any(up.tag == "form" for up in one.path()) for one in controls)

    @cached_property
    def has_autofocus(self) -> bool:
        return any("autofocus" in one.attributes for one in self.elements)

    def _fill(self, parent: Element, source: LexborNode, depth: int) -> None:
        if depth > _DEEPEST:
            raise Unreadable(f"the page's elements are nested over {_DEEPEST} deep")
        node = source.first_child
        while node is not None:
            tag = node.tag or "-"
            if tag == "-text":
                text = node.text_content or ""
                parent.nodes.append(_MASKED.sub(r"\1", text) if self._masks else text)
            elif node.is_element_node:
                attributes = {name: value or "" for name, value in node.attributes.items()}
                if self._masks:
                    tag = "noscript" if attributes.pop("skillcell-was-noscript", None) is not None else tag
                    attributes = {name: _MASKED.sub(r"\1", value) for name, value in attributes.items()}
                element = Element(tag, attributes, parent, len(self.elements))
                self.elements.append(element)
                parent.nodes.append(element)
                parent.children.append(element)
                self._fill(element, node, depth + 1)
            node = node.next
        parent.end = len(self.elements)


def _has_handler(element: Element) -> bool:
    """Many fire by themselves, and the others when a form is filled in or sent."""
    return any(name.startswith("on") and code.strip() for name, code in element.attributes.items())


def meta_label(html: str) -> str:
    """A browser looks in the head, and in the first kilobyte whatever that holds."""
    head_end = html.lower().find("<body")
    for meta in LexborHTMLParser(html[: max(head_end, 1024)] if head_end >= 0 else html).css("meta"):
        given = {name: (value or "").strip().lower() for name, value in meta.attributes.items()}
        is_pragma = given.get("http-equiv") == "content-type"
        if label := given.get("charset") or (label_in(given.get("content", "")) if is_pragma else ""):
            return label
    return ""
