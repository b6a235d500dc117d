"""Telling a list or a record, even an empty one, from a wrong page."""

import json
import re
from collections.abc import Sequence
from typing import Any

from skillcell.fetched.faults import PageFault, Unreadable, misuse
from skillcell.fetched.page import FetchedPage
from skillcell.fetched.rows import Item, WantedField
from skillcell.fetched.urls import resolve


def row_urls(items: list[Item], name: str, fields: list[WantedField], base: str) -> list[str | None]:
    if items and name not in items[0]:
        raise misuse(f"the rows have no field {name[:40]}, only {', '.join(items[0])}")
    if taken := [field.name for field in fields if items and field.name in items[0]]:
        raise misuse(f"the rows already have a field {taken[0]}; choose another name")
    urls: list[str | None] = []
    for number, item in enumerate(items, 1):
        if (value := item[name]) and not (
            isinstance(value, str) and re.match(r"(?i)https?://|\.{0,2}/|[?#]", value)
        ):
            raise PageFault(f"Row {number}: {name} is not a web address", f"extract it as in {name}=a@href")
        urls.append(resolve(str(value), base) if value else None)
    if items and not any(urls):
        raise PageFault(f"No row has an address in {name}", f"extract it as in {name}=a@href")
    return urls


def require_record(page: FetchedPage, item: Item) -> None:
    if (view := page.view()).lacks_record(item.values()):
        raise PageFault(
            f"{page.where} is an error page: {json.dumps(view.heading or view.title, ensure_ascii=False)}"
        )


def is_empty_list(page: FetchedPage, *, searched: Sequence[str] = ()) -> bool:
    """For a page with no rows. A search for nothing may be headed "Not found"."""
    from skillcell.fetched.page_words import NOTHING_FOUND  # Slow, and seldom needed.

    view = page.view()
    is_error = any(not NOTHING_FOUND.search(notice.text) for notice in view.notices)
    is_wrong_page = (view.passwords or view.says_it_is_missing) and not searched
    return not (is_error or is_wrong_page or view.loading_problem(searched))


def expect_rows(page: FetchedPage, result: dict[str, Any], wanted: list[str], landmarks: list[str]) -> None:
    if not (items := result["items"]):
        present = [found[0] for found in map(page.find, landmarks) if found]
        fields = (one for one in present if one.tag == "input" and one.word("type") != "password")
        searched = [words for one in fields if (words := one.get("value"))]
        if not (present and is_empty_list(page, searched=searched)):
            view = page.view()
            said = json.dumps(view.summary(type(view)()), ensure_ascii=False)
            problem = "asks for a password" if view.passwords else "does not look like an empty list"
            raise PageFault(f"{page.where} has no rows, and {problem}. The site says: {said}")
        return
    empty = [name for name in items[0] if all(item[name] in (None, "", []) for item in items)]
    if lacking := [name for name in wanted if name in empty or name not in items[0]]:
        problem = f"row of {page.where} has a {lacking[0]}"
        if page.document.has_scripts:
            raise Unreadable(f"no {problem}, and its scripts may fill that in")
        raise PageFault(f"No {problem}")
    if len(items) == 1:
        require_record(page, items[0])
