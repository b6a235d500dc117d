"""Print the stories on the Hacker News front page."""

import re
import sys
from typing import Any
from urllib.parse import urljoin

from _lib.browse_client import browse, emit
from selectolax.lexbor import LexborHTMLParser, LexborNode

FRONT_PAGE = "https://news.ycombinator.com/"


def parse_stories(html: str) -> list[dict[str, Any]]:
    stories: list[dict[str, Any]] = []
    for row in LexborHTMLParser(html).css("tr.athing"):
        link = row.css_first("span.titleline > a")
        if link is None or not (title := " ".join(link.text().split())):
            continue
        details = details_row(row)
        points = number_in(details.css_first("span.score")) if details else None
        stories.append(
            {
                "rank": number_in(row.css_first("span.rank")) or len(stories) + 1,
                "id": row.id,
                "title": title,
                "url": absolute(link.attributes.get("href") or ""),
                "points": points,
                "comments": comment_count(details) if details else None,
            }
        )
    return stories


def details_row(row: LexborNode) -> LexborNode | None:
    """The row below a story, unless that is the next story."""
    below = row.next
    while below is not None and below.tag != "tr":
        below = below.next
    if below is None or "athing" in (below.attributes.get("class") or "").split():
        return None
    return below


def comment_count(details: LexborNode) -> int | None:
    # Not the author's link: a user may be named "discuss".
    for link in details.css("a:not(.hnuser)"):
        text = link.text().strip()
        if text == "discuss":
            return 0
        if re.fullmatch(r"[\d,]+\s+comments?", text):
            return number_in(link)
    return None


def number_in(node: LexborNode | None) -> int | None:
    digits = re.search(r"\d[\d,]*", node.text()) if node else None
    return int(digits[0].replace(",", "")) if digits else None


def absolute(href: str) -> str:
    return href if href.startswith(("https://", "http://")) else urljoin(FRONT_PAGE, href)


def main() -> None:
    reply = browse.fetch(FRONT_PAGE)
    status = reply["status"]
    stories = parse_stories(reply["body"]) if status == 200 else []
    if not stories:
        sys.exit(f"The page has no stories (HTTP {status}): the site is refusing us, or its markup changed")
    emit({"stories": stories, "count": len(stories)})


if __name__ == "__main__":
    main()
