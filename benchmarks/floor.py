"""The floor: Playwright alone, on a waiting context of the same Chromium."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.figures import timed
from benchmarks.server import settle
from benchmarks.skills import REPEATS
from skillcell_server.browser.engine import find_browser

SANDBOXED = os.geteuid() != 0  # As root Chromium can have no sandbox, ours or Playwright's.


def load(page: Page, url: str) -> str:
    page.goto(url, wait_until="domcontentloaded")  # as skillcell's goto does
    return page.content()


class Floor:
    def __init__(self, browser: Browser) -> None:
        self.browser = browser

    def load(self, url: str) -> float:
        with self.browser.new_context() as context:
            page = context.new_page()
            settle()
            return timed(lambda: load(page, url))

    def one_more_command(self, url: str) -> float:
        with self.browser.new_context() as context:
            page = context.new_page()
            settle()
            load(page, url)
            return timed(lambda: [page.content() for _ in range(REPEATS)]) / REPEATS

    def loop(self, urls: Iterable[str]) -> None:
        for url in urls:
            with self.browser.new_context() as context:
                load(context.new_page(), url)

    def one_action(self, url: str, command: str) -> float:
        with self.browser.new_context() as context:
            page = context.new_page()
            settle()
            load(page, url)

            def act(numbers: range) -> None:
                for number in numbers:
                    if command == "click":
                        page.click("button")
                    else:
                        page.fill("input", f"text {number}")

            act(range(1))
            return timed(lambda: act(range(1, REPEATS + 1))) / REPEATS


@contextmanager
def running_floor() -> Iterator[Floor]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_browser(None), chromium_sandbox=SANDBOXED) as browser,
    ):
        yield Floor(browser)
