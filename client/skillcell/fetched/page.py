"""One fetched page: its list, the way to the list's next page, and what it says of itself."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from skillcell.fetched import controls
from skillcell.fetched.charsets import page_text
from skillcell.fetched.faults import PageFault, Unreadable, shown
from skillcell.fetched.headings import SeenHeadings, headings_of
from skillcell.fetched.locators import PageLocator
from skillcell.fetched.rows import Item, WantedField, drawn_text, in_order_shown, read_items
from skillcell.fetched.sheets import LoadSheet
from skillcell.fetched.styles import Styles
from skillcell.fetched.tree import Document, Element, meta_label, squeeze
from skillcell.fetched.urls import resolve

if TYPE_CHECKING:
    from skillcell.fetched.page_words import PageView

_ERROR_STATUSES = frozenset({401, 403, 404, 405, 407, 408, 410, 429, 451})
_NEXT_WORDS = (
    r"(?i)(next( page( \(.+\))?| \d+( \w+)?)?|older( \w+)?|load (\d+ )?more( \w+)?|(show |view |see )?more"
    r" (results|items|posts|products)|carregar mais|pr[oó]xim[ao]( p[aá]gina)?|seguinte|siguiente|suivant"
    r"|weiter|(go to )?(the )?next( page)?)[-=\s.›»>→…⇒▶►▸❯⟩]*|[›»>→…]|\.{3}"
)
# A link within a table is a row's own, unless it asks for another page.
_ASKS_FOR_A_PAGE = r"(?i)[?&](p|pg|[^=&]*(page|offset|start|skip)[^=&]*)=\d"
_UNFILLED = r"(?i)(loading|carregando)( \w+)?(\.{3}|…)|\{\{.*\}\}|\$\{.*\}"


def refuse_error_page(reply: Mapping[str, Any]) -> None:
    if (status := reply["status"]) >= 500 or status in _ERROR_STATUSES:
        is_outage = status >= 500 or status in (408, 429)
        raise PageFault(
            f"{shown(reply['url'])} answered HTTP {status}, so it is an error page and not data",
            "try again when the site is up" if is_outage else "check the address and the sign-in",
            "SITE_UNREACHABLE" if is_outage else "COMMAND_FAILED",
        )


class FetchedPage:
    def __init__(self, reply: Mapping[str, Any], load: LoadSheet | None, despite_scripts: bool) -> None:
        self.url, headers = reply["url"], reply["headers"]
        self.where = shown(self.url)
        self.hidden_rows = 0  # Among those last read.
        self._holder: Element | None = None  # Of those last read.
        if (kind := headers.get("content-type", "").partition(";")[0].strip().lower()) != "text/html":
            raise Unreadable(f"{self.where} is not HTML but {kind[:60] or 'of no type'}")
        html, self.codec = page_text(reply, meta_label)
        self.document = Document(html, self.url)
        self.styles = Styles(self.document, load, headers.get("content-security-policy", ""))
        metas = (
            one.word("content") for one in self.document.named("meta") if one.word("http-equiv") == "refresh"
        )
        if any(
            re.match(r"\s*\d(\.\d*)?\s*[;,\s]\s*\S", delay) for delay in (headers.get("refresh", ""), *metas)
        ):
            raise Unreadable(f"{self.where} goes on to another page by itself")
        if self.document.has_scripts and not despite_scripts:
            raise Unreadable(
                f"{self.where} has scripts, which may change what it shows",
                "if they do not, give over_http despite_scripts=True",
            )

    def find(self, selector: str) -> list[Element]:
        """For controls and landmarks."""
        return PageLocator(selector, self.document, self.styles).find()

    def items(
        self, selector: str, fields: list[WantedField], seen: SeenHeadings, visible_only: bool = False
    ) -> list[Item]:
        """Also adds to `seen` what each field stands under."""
        rows = PageLocator(selector, self.document).find()
        rows = in_order_shown(self.styles, list(filter(self.styles.is_shown, rows)) if visible_only else rows)
        self.hidden_rows = sum(self.styles.shown(row) is False for row in rows)
        self._holder = rows[0].parent if rows else None
        items = read_items(self.document, self.styles, rows, fields)
        if self.document.has_scripts and rows:
            values = [value for item in items for value in item.values() if value]
            is_busy = any(one.word("aria-busy") == "true" for one in rows[-1].path())
            has_gaps = any(isinstance(value, str) and re.fullmatch(_UNFILLED, value) for value in values)
            if is_busy or has_gaps or not values:
                raise Unreadable(f"the rows of {self.where} are blank, and its scripts may fill them in")
        for field in fields:
            locator = PageLocator(field.selector, self.document) if field.selector else None
            pairs = ((one, row) for row in rows for one in (locator.find(row)[:1] if locator else [row]))
            seen.add(field.name, headings_of(pairs), self.where)
        return items

    def require_truly_empty(self) -> None:
        """A page with scripts and no rows may be a frame that they draw in, unless it says otherwise."""
        if self.document.has_scripts:
            from skillcell.fetched.page_words import NOTHING_FOUND

            view = self.view()
            says_so = r"(?i)\b(0|no) (?!script|java)[a-z]+s\b|\bempty\b|\bnone\b|\bnão há\b"
            if view.loading_problem(()) or not any(
                NOTHING_FOUND.search(line) or re.search(says_so, line) for line in view.lines
            ):
                raise Unreadable(
                    f"{self.where} has no rows and does not say so, and its scripts may draw them"
                )

    def has_emptied_list_of(self, earlier: "FetchedPage") -> bool:
        """Whether the element that held the earlier page's rows is here too, with nothing in it."""
        if not (holder := earlier._holder) or holder.tag in ("html", "body"):
            return False
        alike = (one for one in self.document.named(holder.tag) if _place_of(one) == _place_of(holder))
        return any(not squeeze(one.text()) for one in alike)

    def next_url(self, selector: str) -> str | None:
        found = [_control_at(self.document, element) for element in self.find(selector)]
        usable = [control for control in found if self._is_usable(control)]
        if any(not _is_plain_link(control) for control in usable):
            raise Unreadable(f"Next on {self.where} is a button and not a plain link")
        urls = {resolve(control.attributes["href"], self.document.base) for control in usable}
        if len(urls) > 1:
            message = f"--next {selector} matches {len(usable)} links or buttons that differ"
            raise PageFault(message, "narrow it to the one that leads to the next page")
        return urls.pop() if urls else None

    def goes_on(self, *, surely: bool = False) -> bool:
        """Whether it has a control for more rows. `surely` leaves out one that may be another list's."""
        for one in self.document.named("a", "button", "input"):
            if one.tag == "a" and "href" not in one.attributes:
                continue
            if one.tag == "input" and one.word("type") not in ("submit", "button"):
                continue
            text = squeeze((one.get("value") or "") if one.tag == "input" else one.text())
            in_table = any(up.tag == "tbody" for up in one.path())
            if in_table and not (re.search(_ASKS_FOR_A_PAGE, one.word("href")) or _in_pager_line(one, text)):
                continue
            names = filter(None, (text, one.word("aria-label")))
            is_next = "next" in one.word("rel").split() or any(
                re.fullmatch(_NEXT_WORDS, name) for name in names
            )
            is_second = text == "2" and re.search(r"[?&/](p|pg|page\w*|offset|start)[=/]\d", one.word("href"))
            if (is_next or is_second) and self.styles.shown(one) is not False and not _says_disabled(one):
                url = resolve(one.get("href") or "", self.document.base)
                there = urlsplit(url)
                is_this_list = there.path.startswith(urlsplit(self.url).path) and (
                    there.query or "/page/" in there.path
                )
                if (one.tag != "a" or url != self.url) and (
                    not surely or is_this_list or "more" in text.lower()
                ):
                    return True
        return False

    def view(self) -> "PageView":
        from skillcell.fetched.page_words import Notice, PageView  # Slow, and seldom needed.

        drawn = [one for one in self.document.elements[1:] if self.styles.shown(one) is not False]
        texts = {
            one: drawn_text(self.styles, one, True)
            for one in drawn
            if one.tag == "h1" or any(isinstance(node, str) and node.strip() for node in one.nodes)
        }
        errors = (
            one
            for one in drawn
            if re.search(r"\b(error\w*|alert-danger)\b", one.word("class")) and one.tag != "body"
        )
        return PageView(
            url=self.url,
            heading=next((text for one, text in reversed(texts.items()) if one.tag == "h1" and text), ""),
            title=next((squeeze(one.text()) for one in self.document.named("title") if one.is_html), ""),
            passwords=sum(one.tag == "input" and one.word("type") == "password" for one in drawn),
            notices=tuple(
                Notice("error", text, "") for one in errors if (text := drawn_text(self.styles, one, True))
            ),
            lines=tuple(
                text for one, text in texts.items() if text and one.tag not in ("a", "option", "button")
            ),
        )

    def _is_usable(self, control: Element) -> bool:
        is_off = _says_disabled(control) or self.styles.test(control, "pointer-events", "none".__eq__)
        return not is_off and self.styles.is_shown(control)


def _place_of(holder: Element) -> list[tuple[str, str, str]]:
    return [(one.tag, one.word("id"), one.word("class")) for one in list(holder.path())[:2]]


def _is_control(element: Element) -> bool:
    return element.tag in ("a", "button", "input") or element.word("role") in ("button", "link")


def _control_at(document: Document, element: Element) -> Element:
    return next(filter(_is_control, (*element.path(), *document.within(element))), element)


def _in_pager_line(control: Element, text: str) -> bool:
    """Whether it has a line of its table to itself. A bare arrow there may unfold the row above."""
    cell = next((one for one in control.path() if one.tag in ("td", "th")), None)
    is_alone = cell and cell.parent and len(cell.parent.children) == 1
    return bool(cell and is_alone and cell.get("colspan") not in (None, "1") and re.search("(?i)[a-z]", text))


def _says_disabled(control: Element) -> bool:
    path = list(control.path())
    return (
        "disabled" in control.attributes
        or controls.is_disabled(control)
        or any(one.word("aria-disabled") == "true" or "inert" in one.attributes for one in path)
        or any(re.search(r"(^|[\s_-])disabled(\s|$)", one.word("class")) for one in path[:2])
    )


def _is_plain_link(control: Element) -> bool:
    href = control.word("href").strip()
    is_web = href and not href.startswith("#") and re.match(r"https?:|(?![a-z][a-z0-9+.-]*:)", href)
    return control.tag == "a" and "onclick" not in control.attributes and bool(is_web)


def link_at(page: FetchedPage, element: Element) -> str | None:
    """Where a click on the element leads, if it is in a plain link."""
    link = next((one for one in element.path() if _is_control(one)), element)
    stays = link.word("target") in ("", "_self", "_top") and "download" not in link.attributes
    return resolve(link.attributes["href"], page.document.base) if _is_plain_link(link) and stays else None
