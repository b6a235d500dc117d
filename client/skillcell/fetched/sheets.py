"""The rules of a page's style sheets that can change its text or the order of its rows."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from skillcell.fetched import css
from skillcell.fetched.faults import Unreadable
from skillcell.fetched.media import media_applies
from skillcell.fetched.style_policy import StylePolicy, has_hash
from skillcell.fetched.tree import Document, Element
from skillcell.fetched.urls import resolve

_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_COMMENT = re.compile(rf"({_STRING}|url\([^\"')]*\)|\\.)|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TO_BRACE = re.compile(rf"""((?:[^{{}}"'\\]++|{_STRING}|\\.|["'])*+)([{{}}]|\Z)""", re.DOTALL)
_IMPORT = re.compile(r"""@import\s*(?:url\(\s*)?["']?([^"')\s]+)["']?\s*\)?(.*)""", re.IGNORECASE | re.DOTALL)
_NEEDED_NAME = re.compile(r"[.#][\w-]+(?![\w\\-])")
_BRACKETS = re.compile(r"[(\[].*[)\]]", re.DOTALL)
_PSEUDO_ELEMENT = re.compile(r"(?<!\\):(:|(before|after|first-line|first-letter)\b)", re.IGNORECASE)
_OTHER_BROWSER = re.compile(r"(?<!\\):-(moz|ms|o)-")
_KNOWN_PSEUDO = (
    r"::-webkit-[\w-]+|::(selection|placeholder|marker|backdrop|file-selector-button)"
    r"|::?(before|after|first-line|first-letter)|:(first|last|only|nth|nth-last)-(child|of-type)"
    r"|:(not|is|where|has|lang|dir|root|scope|host|empty|link|any-link|visited|hover|active|target|defined"
    r"|focus(-within|-visible)?|checked|indeterminate|default|(en|dis)abled|(user-)?(in)?valid|required"
    r"|optional|read-(only|write)|placeholder-shown|(-webkit-)?autofill|modal|fullscreen|popover-open)"
)
_IMPORTANT = re.compile(r"!\s*important$", re.IGNORECASE)
_SAME_NAME = frozenset(
    [
        "display",
        "visibility",
        "opacity",
        "position",
        "float",
        "left",
        "top",
        "right",
        "bottom",
        "content-visibility",
        "clip",
        "clip-path",
        "font-size",
        "color",
        "background-color",
        "order",
        "flex-direction",
        "margin-left",
        "margin-right",
        "padding-left",
        "padding-right",
        "transform",
        "translate",
        "scale",
        "width",
        "height",
        "max-width",
        "max-height",
        "line-height",
        "pointer-events",
        "grid-row-start",
        "animation-name",
        "background-clip",
    ]
)
_SIDES = {"margin": ("margin-left", "margin-right"), "padding": ("padding-left", "padding-right")}
# For the others, the whole value stands in for the part. `styles` looks only for what matters in it.
_SETS: dict[str, tuple[str, ...]] = {
    **{name: (name,) for name in _SAME_NAME},
    **_SIDES,
    **{f"{name}-inline": sides for name, sides in _SIDES.items()},
    **{f"{name}-inline-start": sides[:1] for name, sides in _SIDES.items()},
    **{f"{name}-inline-end": sides[1:] for name, sides in _SIDES.items()},
    **dict.fromkeys(("grid-row", "grid-area"), ("grid-row-start",)),
    "inset": ("left", "top", "right", "bottom"),
    "font": ("font-size",),
    "background": ("background-color",),
    "flex-flow": ("flex-direction",),
    "animation": ("animation-name",),
    "all": tuple(_SAME_NAME),
}
_ALSO_PREFIXED = (
    "background-clip", "order", "flex-direction", "flex-flow", "transform", "clip-path", "opacity",
    "animation", "animation-name",
)  # fmt: skip
_OTHER_NAMES = {
    **{f"-webkit-{name}": name for name in _ALSO_PREFIXED},
    **{f"-webkit-{name}-{end}": f"{name}-inline-{end}" for name in _SIDES for end in ("start", "end")},
    **{"inset-inline-start": "left", "inset-inline-end": "right", "inset-block-start": "top"},
}
_MATTERS = re.compile(rf"(?:^|[;\s])(?:--|(?:{'|'.join((*_SETS, *_OTHER_NAMES))})\s*:)", re.IGNORECASE)
_MOST_SHEETS = 100
_NO_LAYER = 1 << 30

LoadSheet = Callable[[str], str]
"""A style sheet's text by its URL. Empty if the site has none."""


class Declaration(NamedTuple):
    rank: tuple[int, ...]
    is_sure: bool
    written_name: str
    value: str


class Surroundings(NamedTuple):
    url: str
    is_sure: bool = True
    layer: str = ""
    selectors: str = ""  # Of the rule that it is nested in.


class StyleRule:
    def __init__(self, selector: css.Selector, body: str, around: Surroundings, order: int) -> None:
        self.selector, self.body, self.around, self.order = selector, body, around, order


def declarations(
    body: str, layer: int, weight: int, order: int, is_sure: bool
) -> Iterator[tuple[str, Declaration]]:
    for position, text in enumerate(css.split(body, ";")):
        written, _, value = (part.strip() for part in text.partition(":"))
        value, important = _IMPORTANT.subn("", value)
        rank = important, weight == _NO_LAYER, -layer if important else layer, weight, order, position
        if written.startswith("--"):
            yield written, Declaration(rank, is_sure, written, value.strip())
        elif value and "\\" not in value:  # A backslash is a trick for old browsers, which others drop.
            written = _OTHER_NAMES.get(written.lower(), written.lower())
            for name in _SETS.get(written, ()):
                yield name, Declaration(rank, is_sure, written, value.strip())


class Sheets:
    def __init__(self, document: Document, load: LoadSheet | None, policy: str) -> None:
        """With no `load`, linked sheets are left out. `policy` is the Content-Security-Policy header."""
        self._document, self._load, self._policy = document, load, StylePolicy(document, policy)
        self._rules: dict[str, list[StyleRule]] = {}
        self._parsed: dict[StyleRule, list[tuple[str, Declaration]]] = {}
        self._layers: dict[str, int] = {}
        self._count = self._loaded = 0
        sources = [one for one in document.named("style", "link") if _is_sheet(one)]
        self._names = {key for one in document.elements for key in _keys(one)} if sources else set()
        # Sheets with titles are themes, of which a browser takes the first.
        theme = next(filter(None, (source.get("title") for source in sources)), None)
        for source in sources:
            applies = media_applies(source.word("media"))
            if applies is False or (source.get("title") or theme) != theme:
                continue
            around = Surroundings(document.base, applies is True)
            if source.tag == "link":
                self._read_linked(source.attributes["href"], around, source)
            elif (allowed := self._policy.allows_inline(source.text(), source.get("nonce"))) is not False:
                self._read(source.text(), around._replace(is_sure=around.is_sure and allowed is True))

    def matching(self, element: Element) -> tuple[StyleRule, ...]:
        if not self._rules:
            return ()
        scope = css.SearchScope(self._document.root)
        rules = [rule for key in ("*", *_keys(element)) for rule in self._rules.get(key, ())]
        return tuple(rule for rule in rules if rule.selector.matches(element, scope))

    def declared(self, element: Element) -> dict[str, list[Declaration]]:
        """By property, the strongest first."""
        found = [pair for rule in self.matching(element) for pair in self._declarations(rule)]
        own = element.attributes.get("style")
        if own and (allowed := self._policy.allows_inline(own, None, is_attribute=True)) is not False:
            found += declarations(_COMMENT.sub(r"\1", own), _NO_LAYER, _NO_LAYER, 0, allowed is True)
        by_name: dict[str, list[Declaration]] = {}
        for name, declaration in sorted(found, key=lambda pair: pair[1].rank, reverse=True):
            by_name.setdefault(name, []).append(declaration)
        return by_name

    def _declarations(self, rule: StyleRule) -> list[tuple[str, Declaration]]:
        if rule not in self._parsed:
            layer = self._layers.get(rule.around.layer, _NO_LAYER)
            is_sure = rule.around.is_sure and not rule.selector.unsure
            self._parsed[rule] = list(
                declarations(rule.body, layer, rule.selector.weight, rule.order, is_sure)
            )
        return self._parsed[rule]

    def _read_linked(self, href: str, around: Surroundings, link: Element | None = None) -> None:
        if self._load:
            if (count := self._loaded + 1) > _MOST_SHEETS:
                raise Unreadable(f"the page has over {_MOST_SHEETS} style sheets")
            self._loaded, url = count, resolve(href, around.url)
            if (allowed := self._policy.allows_linked(url, link.get("nonce") if link else None)) is False:
                return
            text, hashes = self._load(url), link.get("integrity") if link else None
            is_sure = around.is_sure and allowed is True and (not hashes or has_hash(text, hashes))
            self._read(text, around._replace(url=url, is_sure=is_sure))

    def _read(self, text: str, around: Surroundings) -> None:
        text = _COMMENT.sub(r"\1", text) if "/*" in text else text
        blocks: list[Surroundings | None] = [around]  # None within a block that does not apply.
        may_import, has_stray = True, False  # A stray ; or } becomes part of the next rule, and spoils it.
        for before, brace in _TO_BRACE.findall(text.replace("<!--", "").replace("-->", "")):
            block, prelude = blocks[-1], before.strip()
            if brace == "{" and ";" in before:
                *statements, prelude = css.split(before, ";")
                if block and not block.selectors:
                    has_stray |= not all(statement.startswith("@") for statement in statements)
                before = ";".join(statements)  # noqa: PLW2901
            elif brace == "{":
                before = ""  # noqa: PLW2901
            if block and before and block.selectors:
                self._add(before, block)
            elif block and "@" in before:
                self._obey(css.split(before, ";"), block, may_import=may_import)
            if brace == "{":
                blocks.append(self._enter(prelude, block) if block and not has_stray else None)
                may_import = has_stray = False
            elif len(blocks) > 1:
                blocks.pop()
            else:
                has_stray = True

    def _obey(self, statements: list[str], around: Surroundings, *, may_import: bool) -> None:
        for statement in statements:
            if statement.lower().startswith("@layer"):
                for name in statement[6:].split(","):
                    self._in_layer(name.strip(), around)
            elif (
                may_import
                and (found := _IMPORT.match(statement))
                and (applies := media_applies(found[2].lower())) is not False
            ):
                self._read_linked(found[1], around._replace(is_sure=around.is_sure and applies is True))

    def _in_layer(self, name: str, around: Surroundings) -> Surroundings:
        if around.layer or "." in name:  # The order of layers within layers is not worked out.
            return around._replace(is_sure=False)
        name = name or str(len(self._layers))
        self._layers.setdefault(name, len(self._layers))
        return around._replace(layer=name)

    def _enter(self, prelude: str, around: Surroundings) -> Surroundings | None:
        if not prelude.startswith("@"):
            if around.selectors:
                parts = (part if "&" in part else f"& {part}" for part in css.split(prelude, ","))
                prelude = ",".join(parts).replace("&", f":is({around.selectors})")
            return Surroundings(around.url, around.is_sure, around.layer, prelude) if prelude else None
        name, condition = re.findall(r"(?s)@([\w-]*)(.*)", prelude)[0]
        name, condition = name.lower(), condition.strip()
        if name == "layer":
            return self._in_layer(condition, around)
        applies = media_applies(condition.lower()) if name == "media" else None
        if applies is False or name not in ("media", "supports", "container", "scope"):
            return None
        return around._replace(is_sure=around.is_sure and applies is True)

    def _add(self, body: str, around: Surroundings) -> None:
        self._count += 1
        if not _MATTERS.search(body):
            return
        whole = around.selectors
        if ":-" in whole and _OTHER_BROWSER.search(whole):
            return
        for text in css.split(whole, ",") if "," in whole else [whole]:
            # Most rules of a large sheet name a class that the page lacks, and need no parsing.
            names = _NEEDED_NAME.findall(_BRACKETS.sub("", text).lower()) if "\\" not in text else ()
            if not self._names.issuperset(names) or _PSEUDO_ELEMENT.search(text):
                continue
            if "," in whole and around.is_sure and _may_be_malformed(whole):
                around = around._replace(is_sure=False)
            try:
                selector = css.Selector(text, self._document, in_sheet=True)
            except css.Unsupported:
                around = around._replace(is_sure=False)
                selector = css.Selector("*", self._document)
            self._rules.setdefault(selector.compounds[-1].key, []).append(
                StyleRule(selector, body, around, self._count)
            )


def _may_be_malformed(selectors: str) -> bool:
    """A browser drops a whole list for one selector that it does not know."""
    bare = re.sub(rf"\\.|{_STRING}|\[[^\]]*\]", "_", selectors.lower())
    is_known = all(re.fullmatch(_KNOWN_PSEUDO, name) for name in re.findall(r"::?[\w-]*", bare))
    return not is_known or bool(re.search(r"[.#]-?\d|(^|,)\s*(,|$)|[>+~]\s*[>,]|[/$%!]", bare))


def _keys(element: Element) -> list[str]:
    keys = [element.tag.lower(), *(f".{name.lower()}" for name in element.classes)]
    return [*keys, f"#{element.word('id')}"] if "id" in element.attributes else keys


def _is_sheet(element: Element) -> bool:
    if element.word("type").partition(";")[0] not in ("", "text/css"):
        return False
    relations = element.word("rel").split()
    is_linked = "stylesheet" in relations and "alternate" not in relations and element.word("href").strip()
    return element.tag == "style" or bool(is_linked and "disabled" not in element.attributes)
