"""Find the part of a page that a reader came for."""

import sys

from article import article_in, says_article
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

NEVER_SHOWN = (
    "script, style, noscript, template, svg, canvas, iframe, select, textarea, [hidden], [aria-hidden=true],"
    '[style*="display:none"], [style*="display: none"], dialog:not([open])'
)
FURNITURE = (
    "nav, aside, button, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=complementary],"
    "[role=search], [role=dialog], .sidebar, #sidebar, .cookie-banner, .advertisement, .breadcrumbs,"
    "#comments"
)
MAIN = "main, [role=main]"
MOST = 0.8


def main_content(page: LexborHTMLParser, selector: str | None) -> list[LexborNode]:
    body = page.body
    if body is None:
        return []
    is_article = says_article(page)
    remove(body, NEVER_SHOWN)
    if selector:
        try:
            found = body.css(selector)
        except SelectolaxError:
            sys.exit(f"{selector!r} is not a CSS selector")
        ids = {node.mem_id for node in found}
        return [node for node in found if not any(outer.mem_id in ids for outer in ancestors(node))]

    remove(body, FURNITURE)
    for node in body.css("header, footer")[::-1]:
        if not any(outer.tag in ("article", "main", "section") for outer in ancestors(node)):
            node.decompose()
    if is_article and (found := article_in(body)):
        return found
    main = max(body.css(MAIN), key=prose, default=None)
    scope = main if main is not None and prose(main) else body
    article = max(scope.css("article"), key=prose, default=None)
    if article is not None and holds_most(article, scope):
        return [article]
    return [narrowed(body) if scope is body else scope]


def narrowed(node: LexborNode) -> LexborNode:
    while True:
        blocks = (child for child in node.iter() if child.tag in ("div", "section", "form", "center"))
        best = max(blocks, key=prose, default=None)
        if best is None or not holds_most(best, node):
            return node
        node = best


def holds_most(inner: LexborNode, outer: LexborNode) -> bool:
    keeps_heading = inner.css_first("h1") is not None or outer.css_first("h1") is None
    return keeps_heading and prose(inner) > MOST * prose(outer)


def prose(node: LexborNode) -> int:
    """How much text is not a link's: menus are nearly all links."""
    return len(node.text(strip=True)) - sum(len(link.text(strip=True)) for link in node.css("a"))


def remove(body: LexborNode, selector: str) -> None:
    # Inner ones first, so that none is touched after its parent has gone.
    for node in list({node.mem_id: node for node in body.css(selector)}.values())[::-1]:
        # A page behind a consent dialog is often marked hidden as a whole.
        holds_main = any(main.mem_id != node.mem_id for main in node.css(MAIN))
        if node.tag != "body" and not holds_main:
            node.decompose()


def ancestors(node: LexborNode) -> list[LexborNode]:
    found = []
    while (parent := node.parent) is not None:
        found.append(node := parent)
    return found
