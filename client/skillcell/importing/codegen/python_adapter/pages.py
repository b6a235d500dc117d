"""The run's one browser context, and its pages."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from .events import EventWaiter, watch_downloads, watch_tabs
from .link import CommandLink, PageIsClosed, as_json, milliseconds, unsupported
from .locators import FilePath, ScriptScope, Timeout, saved_picture, text_only
from .selectors import Wording

_GLOB_PART = re.compile(r"\\.|(?<=/)\*\*/|\*\*|.", re.DOTALL)
_GLOB_SIGNS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


def _glob_pattern(glob: str) -> re.Pattern[str]:
    parts, signs = [], _GLOB_SIGNS | {"{": "(?:"}
    for part in _GLOB_PART.findall(glob):
        parts.append(signs.get(part, re.escape(part[-1])))
        if part in "{}":
            signs = _GLOB_SIGNS | ({",": "|", "}": ")"} if part == "{" else {"{": "(?:"})
    return re.compile(f"^{''.join(parts)}$")


class DefaultTimeouts:
    any_timeout: Timeout = None
    navigation_timeout: Timeout = None

    def set_default_timeout(self, timeout: float) -> None:
        self.any_timeout = timeout

    def set_default_navigation_timeout(self, timeout: float) -> None:
        self.navigation_timeout = timeout


class ScriptContext(DefaultTimeouts):
    kind = "Context"

    def __init__(
        self,
        link: CommandLink,
        viewport: Mapping[str, int] | None = None,
        base_url: str | None = None,
        service_workers: str | None = None,
    ) -> None:
        self.link, self.base_url = link, base_url
        self.pages: dict[int, ScriptPage] = {}
        self.final_url: str | None = None
        self._is_closed = False
        if viewport:
            link.send("viewport", f"{viewport['width']}x{viewport['height']}")

    def page_at(self, tab: int) -> "ScriptPage":
        return self.pages.setdefault(tab, ScriptPage(self, tab))

    def new_page(self) -> "ScriptPage":
        if self._is_closed:
            raise PageIsClosed("The context has been closed")
        return self.page_at(json.loads(self.link.send("newtab"))["tabId"] if self.pages else 1)

    def page_waiter(self, opener: int | None, timeout: float) -> EventWaiter:
        poll = watch_tabs(self.link, opener)
        return EventWaiter("PageWaiter", "pop-up", lambda: (tab := poll()) and self.page_at(tab), timeout)

    def expect_page(self, *, timeout: Timeout = None) -> EventWaiter:
        return self.page_waiter(None, next(t for t in (timeout, self.any_timeout, 30_000) if t is not None))

    def wait_for_event(self, event: str, *, timeout: Timeout = None) -> object:
        return self.expect_page(timeout=timeout).value

    def note_final_url(self) -> None:
        if self.link.last_tab and not self.pages[self.link.last_tab].is_closed:
            with suppress(PageIsClosed):
                self.final_url = self.link.send("url", tab=self.link.last_tab)

    def close(self) -> None:
        """The tabs stay until the run ends, when the server waits for the writes that it holds."""
        self.note_final_url()
        self._is_closed = True
        for page in self.pages.values():
            page.is_closed = True


class PageResponse:
    kind = "Response"

    def __init__(self, status: int) -> None:
        self.status, self.ok = status, 200 <= status < 300


class PageKeyboard:
    kind = "Keyboard"

    def __init__(self, page: "ScriptPage") -> None:
        self._page = page

    def press(self, key: str) -> None:
        self._page.link.acted_on.append(self._page.tab)
        self._page.perform(("press", text_only(key)))

    def type(self, text: str) -> None:
        self._page.link.acted_on.append(self._page.tab)
        self._page.perform(("type", text_only(text)))


class ScriptPage(ScriptScope, DefaultTimeouts):
    kind = "Page"

    def __init__(self, context: ScriptContext, tab: int) -> None:
        super().__init__(self)
        self.context, self.link, self._tab = context, context.link, tab
        self.keyboard = PageKeyboard(self)
        self.is_closed = False

    @property
    def tab(self) -> int:
        if self.is_closed:
            raise PageIsClosed("The page has been closed")
        return self._tab

    def timeout(self, given: Timeout, *, navigation: bool = False) -> float:
        own = (self.navigation_timeout if navigation else None, self.any_timeout)
        shared = (self.context.navigation_timeout if navigation else None, self.context.any_timeout)
        return next(one for one in (given, *own, *shared, 30_000) if one is not None)

    def perform(self, *commands: Sequence[object]) -> str:
        return self.link.perform(self.tab, commands)

    def full_url(self, url: str) -> str:
        return urljoin(self.context.base_url, url) if self.context.base_url else url

    def goto(
        self, url: str, *, wait_until: str | None = None, timeout: Timeout = None
    ) -> PageResponse | None:
        reply = self.perform(("goto", self.full_url(text_only(url))))
        self.wait_for_load_state(wait_until, timeout=timeout)
        return PageResponse(int(status[1])) if (status := re.search(r"\((\d+)\)$", reply)) else None

    def _move(self, command: str, wait_until: str | None = None, timeout: Timeout = None) -> None:
        self.perform((command,))
        self.wait_for_load_state(wait_until, timeout=timeout)

    def reload(self, **options: Any) -> None:
        self._move("reload", **options)

    def go_back(self, **options: Any) -> None:
        self._move("back", **options)

    def go_forward(self, **options: Any) -> None:
        self._move("forward", **options)

    def wait_for_load_state(self, state: str | None = None, *, timeout: Timeout = None) -> None:
        if state != "commit":
            self.perform(
                ("wait", f"--{state or 'load'}", milliseconds(self.timeout(timeout, navigation=True)))
            )

    def wait_for_url(self, url: Wording, *, wait_until: str | None = None, timeout: Timeout = None) -> None:
        if isinstance(url, str):
            url = url if url.startswith("*") else re.sub(r"^(\w+://[^/*]+)$", r"\1/", self.full_url(url))
            url = _glob_pattern(url)
        elif not isinstance(url, re.Pattern):
            unsupported("wait_for_url with a function")
        limit = milliseconds(self.timeout(timeout, navigation=True))
        self.perform(("expect", "url", "--value", as_json(url), "--timeout", limit))
        self.wait_for_load_state(wait_until, timeout=timeout)

    def wait_for_timeout(self, timeout: float) -> None:
        self.link.dialogs.prepare(self.tab)
        time.sleep(timeout / 1000)
        self.link.dialogs.deliver(self.tab)

    def expect_popup(self, *, timeout: Timeout = None) -> EventWaiter:
        return self.context.page_waiter(self.tab, self.timeout(timeout))

    def expect_download(self, *, timeout: Timeout = None) -> EventWaiter:
        poll = watch_downloads(self.link, self.tab)
        return EventWaiter("DownloadWaiter", "download", poll, self.timeout(timeout))

    def wait_for_event(self, event: str, *, timeout: Timeout = None) -> object:
        return (self.expect_popup if event == "popup" else self.expect_download)(timeout=timeout).value

    def on(self, event: str, handler: Callable[[Any], object]) -> None:
        self.link.dialogs.add(self.tab, handler, once=False)

    def once(self, event: str, handler: Callable[[Any], object]) -> None:
        self.link.dialogs.add(self.tab, handler, once=True)

    def set_viewport_size(self, size: Mapping[str, int]) -> None:
        self.perform(("viewport", f"{size['width']}x{size['height']}"))

    def screenshot(self, *, path: FilePath | None = None, full_page: bool | None = None) -> bytes:
        return saved_picture(
            self.perform(("screenshot", "--base64", None if full_page else "--viewport")), path
        )

    @property
    def url(self) -> str:
        return self.link.send("url", tab=self.tab)

    def title(self) -> Any:
        return json.loads(self.perform(("read", "title")))

    def content(self) -> str:
        return self.perform(("html",))

    def bring_to_front(self) -> None:
        self.perform(("tab", self.tab))

    def close(self) -> None:
        self.context.note_final_url()
        with suppress(PageIsClosed):
            self.link.send("closetab", self.tab, tab=self.tab)
        self.is_closed = True
