"""The short way to a page's markup gives what Playwright's does."""

from playwright.async_api import Frame

from tests.support.site import Response

LYING = """<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "strict.dtd"><!-- above -->
<img name=documentElement><img name=doctype><iframe src=/bare></iframe><script>
Object.defineProperty(Element.prototype, "outerHTML", {get: () => "lie"});
XMLSerializer = JSON = null;
</script>"""
PAGES = {
    "/": "",
    "/lying": LYING,
    "/bare": "<p>Olá</p>",
    "/drawing": Response('<svg xmlns="http://www.w3.org/2000/svg"/>', 200, {"Content-Type": "image/svg+xml"}),
}


async def test_html_needs_no_helper_and_reads_each_new_document(make_site, open_browser, monkeypatch):
    site, content = make_site(PAGES), Frame.content
    browser = await open_browser(site)
    with monkeypatch.context() as patched:
        patched.delattr(Frame, "content")
        patched.delattr(Frame, "locator")
        for path in ("/lying", "/bare", "/drawing"):
            await browser("goto", site.url(path))
            assert await browser("html") == await content(browser.page.main_frame)
    await browser("newtab", site.url("/bare"))
    assert "<p>Olá</p>" in await browser("html")
