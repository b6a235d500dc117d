"""What a waiting page can do ahead of its run."""

from playwright.async_api import Page

# A new renderer loads its fonts and compiles Playwright's helpers on first use. The page ends up empty.
_LAY_OUT_SOME_TEXT = """() => {
  document.body.innerHTML = "<h1>Aa</h1><ul><li><a href=#>Bb</a> <b>Cc</b></ul>";
  document.body.offsetHeight;
  document.body.innerHTML = "";
}"""


async def warm_up(page: Page) -> None:
    await page.evaluate(_LAY_OUT_SOME_TEXT)
    await page.content()  # The same for Playwright's isolated world, where commands read.
