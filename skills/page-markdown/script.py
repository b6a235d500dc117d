"""Print a page's main content as Markdown."""

import sys

from _lib.browse_client import args, browse, emit
from content import main_content
from render import Renderer
from selectolax.lexbor import LexborHTMLParser


def convert(html: str, url: str, selector: str | None = None) -> dict[str, str]:
    page = LexborHTMLParser(html)
    title, base = page.css_first("head > title"), page.css_first("base[href]")
    renderer = Renderer(url, base.attributes.get("href") if base else None)
    return {
        "url": url,
        "title": " ".join(title.text().split()) if title else "",
        "markdown": "\n\n".join(renderer.blocks(main_content(page, selector))),
    }


def main() -> None:
    given = args()
    status = browse.goto(given["url"])
    if status and status >= 400:
        sys.exit(f"The page answered HTTP {status}")
    if given.get("wait"):
        browse.wait(given["wait"])
    # Browsers nest elements up to 512 deep, and each level takes a few calls.
    sys.setrecursionlimit(5000)
    result = convert(browse.html(shadow=True), browse.url(), given.get("selector"))
    if not result["markdown"]:
        sys.exit("No text was found. Try --arg wait=SELECTOR for a late page, or --arg selector=SELECTOR")
    emit(result)


if __name__ == "__main__":
    main()
