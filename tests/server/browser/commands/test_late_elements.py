"""An action waits longer for its element only while the page is loading what may draw it."""

import time

PAGE = """<script>fetch("/data").then(() => document.write("<button>Go</button>"))</script>"""


async def test_an_element_that_is_drawn_from_a_slow_answer(open_browser, make_site):
    def slow(_):
        time.sleep(1.5)
        return "{}"

    site = make_site({"/": "<p>Still</p>", "/app": PAGE, "/data": slow})
    browser = await open_browser(site, element_seconds=1)
    assert "after 1 s" in (await browser.error("click", "button")).message
    await browser("goto", site.url("/app"))
    assert "Clicked" in await browser("click", "button")
