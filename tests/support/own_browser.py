"""A browser that a person would use, for the console and the trace viewer."""

import pytest
from playwright.async_api import async_playwright, expect

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine import find_browser
from tests.support.machine import lacking

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
async def chromium():
    """The operator's own browser, with no proxy or rule of skillcell's."""
    try:
        path = find_browser(None)
    except SkillcellError as error:
        lacking(error.message)
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=path)


@pytest.fixture
async def open_tab(chromium):
    """Opens a URL in a browser of its own. The test fails if a script on the page does."""
    contexts, faults = [], []

    async def open_(url, **options):
        contexts.append(await chromium.new_context(**{"locale": "en-US"} | options))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        page = await contexts[-1].new_page()
        page.on("pageerror", faults.append)
        await page.goto(url)
        return page

    yield open_
    for context in contexts:
        await context.close()
    assert not faults
