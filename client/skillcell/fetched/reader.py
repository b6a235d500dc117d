"""The commands that `over_http` answers in the cell. Any other goes to the server."""

import binascii
import json
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from skillcell.fetched import list_checks
from skillcell.fetched.faults import PageFault, Unreadable, misuse, shown
from skillcell.fetched.forms import FormEntries, is_submit
from skillcell.fetched.headings import MOVED_HINT, SeenHeadings
from skillcell.fetched.page import FetchedPage, link_at, refuse_error_page
from skillcell.fetched.rows import Item, WantedField, parse_fields
from skillcell.fetched.tree import Element
from skillcell.fetched.urls import resolve

Answer = dict[str, Any]
"""`text`, or else `error`, `status`, `reason` and `hint`."""
Flags = dict[str, list[str]]

_ACCEPT = "accept:text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_DEFAULT_PAGES, _MOST_PAGES = 1000, 100_000


class PageReader:
    def __init__(
        self,
        send: Callable[[str, list[str]], Answer],
        despite_scripts: bool = False,
        linked_styles: bool = True,
    ) -> None:
        self._send, self._despite_scripts, self._linked_styles = send, despite_scripts, linked_styles
        self._reply: dict[str, Any] | None = None
        self._parsed: tuple[FetchedPage, FormEntries] | None = None
        self._extracted: dict[str, Any] | None = None
        self._headings = SeenHeadings()
        self._sheets: dict[str, str] = {}

    def answer(self, name: str, words: list[str]) -> Answer:
        handlers: dict[str, Callable[..., str]] = {
            **{"goto": self._goto, "fetch": self._fetch, "url": lambda: str(self._latest()["url"])},
            **{"click": self._click, "fill": self._fill, "select": self._select, "press": self._press},
            **{"extract": self._extract, "details": self._details, "json": self._json},
            **{"wait": self._wait, "expect-rows": self._expect_rows},
        }
        try:
            return {"text": handlers[name](*words)} if name in handlers else self._send(name, words)
        except PageFault as fault:
            return vars(fault)

    def _ask(self, name: str, *words: str) -> str:
        if "text" not in (answer := self._send(name, list(words))):
            raise PageFault(**answer)
        return str(answer["text"])

    def _get(self, url: str) -> dict[str, Any]:
        url = resolve(url)
        reply = json.loads(self._ask("fetch", url, "--header", _ACCEPT))
        address, mark, fragment = url.partition("#")
        # The server spells an address its own way, and relative links keep the spelling.
        is_same = unquote(reply["url"]).rstrip("/?") == unquote(address).rstrip("/?")
        is_same = is_same and reply["url"].partition("?")[0].endswith("/") == address.partition("?")[
            0
        ].endswith("/")
        return {
            **reply,
            "url": (address if is_same else resolve(reply["url"])) + mark + fragment,
            "moved": not is_same,
        }

    def _sheet(self, url: str) -> str:
        if url not in self._sheets:
            answer = self._send("download", [url, "--base64"])
            if "text" in answer:
                kind, _, data = answer["text"].partition(";base64,")
                # Whether a browser takes another type depends on the page. It never takes an error page.
                if not (is_css := kind == "data:text/css") and kind != "data:text/html":
                    raise Unreadable(f"the style sheet {shown(url)} is not sent as text/css")
                self._sheets[url] = binascii.a2b_base64(data).decode("utf-8-sig", "replace") if is_css else ""
            elif answer["error"].startswith(("Download failed: HTTP 404", "Download failed: HTTP 410")):
                self._sheets[url] = ""
            else:
                raise Unreadable(
                    f"the style sheet {shown(url)} may hide text, and could not be had ({answer['reason']})",
                    "if it hides none, give over_http linked_styles=False",
                )
        return self._sheets[url]

    def _parse(self, reply: dict[str, Any]) -> FetchedPage:
        return FetchedPage(reply, self._sheet if self._linked_styles else None, self._despite_scripts)

    def _latest(self) -> dict[str, Any]:
        if self._reply is None:
            raise misuse("run `goto` or `fetch` first")
        return self._reply

    def _current(self, flags: Flags | None = None) -> tuple[FetchedPage, FormEntries]:
        if "--any-status" not in (flags or {}):
            refuse_error_page(self._latest())
        if not self._parsed:
            page = self._parse(self._latest())
            self._parsed = page, FormEntries(page)
        return self._parsed

    def _goto(self, url: str) -> str:
        self._reply = self._parsed = None
        self._reply = self._get(url)
        return f"Navigated to {url} ({self._reply['status']})"

    def _fetch(self, *words: str) -> str:
        self._reply = self._parsed = None
        reply = json.loads(text := self._ask("fetch", *words))
        self._reply = reply | {"url": resolve(reply["url"])}
        return text

    def _json(self, *words: str) -> str:
        reply = self._latest()
        if "--any-status" not in _split(words, "--any-status")[1]:
            refuse_error_page(reply)
        try:
            json.loads(reply["body"])
        except ValueError:
            kind = reply["headers"].get("content-type")
            raise PageFault(f"{shown(reply['url'])} is not a JSON document; its type is {kind}") from None
        return str(reply["body"])

    def _shown_matches(self, selector: str) -> list[Element]:
        page = self._current()[0]
        if not (found := list(filter(page.styles.is_shown, page.find(selector)))):
            problem = f"no element matches {selector} on {page.where}"
            raise (
                Unreadable(f"{problem}, and its scripts may draw one")
                if page.document.has_scripts
                else PageFault(problem)
            )
        return found

    def _only(self, selector: str) -> Element:
        if len(found := self._shown_matches(selector)) > 1:
            raise PageFault(f"{selector} matches {len(found)} elements", "narrow it to one")
        return found[0]

    def _wait(self, target: str, _timeout: str = "") -> str:
        if not target.startswith("--"):
            self._shown_matches(target)
        return f"Waited for {target}"

    def _click(self, selector: str, *flags: str) -> str:
        element, (page, entries) = self._only(selector), self._current()
        button = next(filter(is_submit, element.path()), None)
        if flags or not (url := entries.url_after(button) if button else link_at(page, element)):
            raise Unreadable(f"{selector} is neither a plain link nor a form's button")
        self._goto(url)
        return f"Clicked {selector} → now at {self._latest()['url']}"

    def _fill(self, selector: str, *text: str) -> str:
        if "{{secret:" in " ".join(text):
            raise Unreadable("only a browser can type a secret")
        self._current()[1].fill(self._only(selector), " ".join(text))
        return f"Filled {selector}"

    def _select(self, selector: str, *value: str) -> str:
        self._current()[1].select(self._only(selector), " ".join(value))
        return f"Selected {' '.join(value)} in {selector}"

    def _press(self, key: str) -> str:
        entries = self._current()[1]
        field = next(reversed(entries.values), None)
        if key != "Enter" or not field or field.tag != "input":
            raise Unreadable("the only key that works is Enter, after `fill`")
        self._goto(entries.url_after(field))
        return "Pressed Enter"

    def _extract(self, selector: str, *words: str) -> str:
        named, flags = _split(words, "--next=", "--max-pages=", "--visible", "--any-status", "--quiet")
        fields, limit = parse_fields(named), flags.get("--max-pages", [str(_DEFAULT_PAGES)])[-1]
        if not (limit.isdecimal() and 0 < int(limit) <= _MOST_PAGES) or (
            "--max-pages" in flags and "--next" not in flags
        ):
            raise misuse(f"--max-pages goes with --next, and is a whole number from 1 to {_MOST_PAGES}")
        self._extracted, self._headings = None, SeenHeadings()

        def read() -> list[Item]:
            page, entries = self._current(flags)
            if entries.values:
                raise Unreadable("the page has a form that was filled in and not sent")
            if not (items := page.items(selector, fields, self._headings, "--visible" in flags)):
                page.require_truly_empty()
            elif 0 < page.hidden_rows < len(items):
                _advise(
                    flags,
                    f"{page.hidden_rows} of the {len(items)} rows are hidden; --visible leaves them out",
                )
            return items

        items, paging = read(), dict[str, Any]()
        if "--next" in flags:
            items, paging = self._follow_pages(items, read, flags, int(limit))
        if not items:
            _advise(flags, f"{selector} matches nothing, so there are no rows")
        return self._result({"items": items, "count": len(items), **paging}, fields, flags)

    def _follow_pages(
        self, first: list[Item], read: Callable[[], list[Item]], flags: Flags, limit: int
    ) -> tuple[list[Item], dict[str, Any]]:
        selector, page = flags["--next"][-1], self._current(flags)[0]
        if not page.find(selector):
            if page.goes_on(surely=True):
                raise PageFault(
                    f"--next {selector} matches nothing, but the list goes on", "correct the selector"
                )
            _advise(flags, f"--next {selector} matches nothing, so the list was taken to have one page")
        earlier, rows, pages = list[Item](), first, 1
        visited, contents = {page.url}, {repr(first)}
        while (url := page.next_url(selector)) and pages < limit:
            if url in visited:
                raise PageFault(f"The pages form a loop: Next on page {pages} leads back to {shown(url)}")
            self._goto(url)
            self._require_no_sign_in()
            before, last_page, rows, page = rows, page, read(), self._current(flags)[0]
            is_emptied = not rows and page.has_emptied_list_of(last_page) and list_checks.is_empty_list(page)
            if is_emptied and not page.next_url(selector):
                return earlier + before, {"pages": pages, "complete": True}
            if not rows or repr(rows) in contents:
                raise PageFault(f"Next on page {pages} led to no new rows, so the list may be incomplete")
            kept = before[:-1] or before
            if not (len(rows) > len(before) and rows[: len(kept)] == kept):  # "Load more" keeps the rows.
                earlier += before
            visited.add(url)
            contents.add(repr(rows))
            pages += 1
        return earlier + rows, {"pages": pages, "complete": not url}

    def _require_no_sign_in(self, reply: dict[str, Any] | None = None) -> None:
        """The server knows a sign-in page by its address."""
        reply = reply or self._latest()
        if reply["moved"] and reply["status"] < 400:
            self._ask("expect-page", "/**")

    def _details(self, name: str, *words: str) -> str:
        named, flags = _split(words, "--any-status", "--quiet")
        fields = parse_fields(named)
        if self._extracted is None:
            raise misuse("run `extract` first: `details` adds fields to its rows")
        items = self._extracted["items"]
        urls = list_checks.row_urls(items, name, fields, self._latest()["url"])
        self._headings.forget(field.name for field in fields)  # An earlier try may have failed halfway.
        found: dict[str | None, Item] = {
            None: {field.name: [] if field.is_list else None for field in fields}
        }
        for number, url in enumerate(urls, 1):
            try:
                if url and url not in found:
                    found[url] = self._record(url, fields, flags)
            except PageFault as fault:
                fault.error = f"Row {number}: {fault.error}"
                raise
        if None in urls:
            _advise(
                flags, f"{urls.count(None)} of the {len(urls)} rows have no {name}, so their details are null"
            )
        joined = [item | found[url] for item, url in zip(items, urls, strict=True)]
        return self._result(self._extracted | {"items": joined}, fields, flags)

    def _record(self, url: str, fields: list[WantedField], flags: Flags) -> Item:
        reply = self._get(url)
        self._require_no_sign_in(reply)
        if "--any-status" not in flags:
            refuse_error_page(reply)
        page = self._parse(reply)
        [item] = page.items(":root", fields, self._headings)
        # A look at the whole page is slow, so a full record gets one only if its heading gives cause.
        is_doubtful = any("exist" in one.text().lower() for one in page.document.named("h1"))
        if (is_doubtful or not all(item.values())) and "--any-status" not in flags:
            list_checks.require_record(page, item)
        if not any(item.values()):
            _advise(flags, f"{page.where} has none of the fields")
        return item

    def _result(self, result: dict[str, Any], fields: list[WantedField], flags: Flags) -> str:
        for field in fields:
            if result["items"] and all(item[field.name] in (None, []) for item in result["items"]):
                state = "empty" if field.is_list else "null"
                _advise(flags, f'The field "{field.name}" is {state} in every row: check its selector')
        self._extracted = result
        return json.dumps(result, ensure_ascii=False)

    def _expect_rows(self, *words: str) -> str:
        flags = _split(words, "--field=", "--column=", "--or-empty=", "--whole")[1]
        if self._extracted is None:
            raise misuse("run `extract` first")
        page = self._current({"--any-status": []})[0]
        list_checks.expect_rows(page, self._extracted, flags.get("--field", []), flags.get("--or-empty", []))
        if problem := self._headings.moved(flags.get("--column", [])):
            raise PageFault(problem[0].upper() + problem[1:], MOVED_HINT)
        if (count := self._extracted["count"]) and "complete" not in self._extracted and page.goes_on():
            hint = "to read it all, give `extract` next="
            if "--whole" in flags:
                raise PageFault(f"{page.where} has {count} rows, and the list goes on", hint)
            if count > 1:
                _advise({}, f"These are the rows of one page, and the list goes on; {hint}")
        return f"{count or 'No'} rows"


def _split(words: tuple[str, ...], *known: str) -> tuple[list[str], Flags]:
    """A known flag that ends in = takes a value."""
    plain, flags, rest = [], Flags(), iter(words)
    for word in rest:
        if f"{word}=" in known:
            flags.setdefault(word, []).append(next(rest, ""))
        elif word in known:
            flags[word] = []
        elif word.startswith("--") and "=" not in word:
            raise Unreadable(f"{word[:40]} does not work on a fetched page")
        else:
            plain.append(word)
    return plain, flags


def _advise(flags: Flags, message: str) -> None:
    if "--quiet" not in flags:
        print(f"warning: {message}", file=sys.stderr)
