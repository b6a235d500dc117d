"""A bot wall is named, by every command that would otherwise give it as data."""

import pytest

from skillcell.errors import Reason, SkillcellError
from tests.support.site import Response

CHALLENGE = Response("<h1>Checking</h1><button>Verify</button>", 403, {"cf-mitigated": "challenge"})
SILENT = "<h1>Robot or human?</h1><div id=px-captcha></div>"  # It comes as 200.
CAPTCHA_URL = '{"url":"https://geo.captcha-delivery.com/captcha/?initialCid=1"}'
PAGES = {
    "/": "<li><a href=/wall>One</a></li><a id=next href=/silent>Next</a>"
    "<a id=pop target=_blank href=/wall>Pop</a>",
    "/wall": CHALLENGE,
    "/silent": SILENT,
    "/app": "<ul></ul><script>fetch('/api')</script>",
    "/api": Response(CAPTCHA_URL, 403, {"Content-Type": "application/json"}),
}


@pytest.fixture
async def browser(make_site, open_browser):
    site, warned = make_site(PAGES), []
    browser = await open_browser(site, element_seconds=0.1, warn=warned.append)
    browser.site, browser.warned = site, warned
    return browser


async def wall_of(browser, *command):
    error = await browser.error(*command)
    assert error.reason is Reason.BOT_WALL, (command, error)
    return error.details["wall"]


async def test_a_wall_opens_and_is_named_and_nothing_reads_it(browser):
    assert (await browser("goto", browser.site.url("/wall"))).endswith("(403)")
    assert "Cloudflare's bot wall" in browser.warned[-1]
    for command in [["text"], ["extract", "li", "a="], ["click", "button"], ["wait", "li", "1"]]:
        assert await wall_of(browser, *command) == "Cloudflare"
    with pytest.raises(SkillcellError, match="bot wall"):
        await browser.session.finish()
    assert (await browser.json("extract", "h1", "a=", "--any-status"))["items"] == [{"a": "Checking"}]
    await browser.session.finish()

    await browser("goto", browser.site.url("/silent"))
    assert await wall_of(browser, "snapshot") == "PerimeterX"
    assert await wall_of(browser, "fetch", browser.site.url("/api")) == "DataDome"
    assert await wall_of(browser, "download", browser.site.url("/silent")) == "PerimeterX"
    await browser("goto", browser.site.url())
    assert "One" in await browser("text")
    await browser.session.finish()


@pytest.mark.slow
async def test_a_wall_on_a_later_page_in_a_pop_up_or_before_the_data(make_site, open_browser):
    site = make_site(PAGES)
    browser = await open_browser(site, element_seconds=1)
    await browser("extract", "li", "url=a@href")
    assert await wall_of(browser, "details", "url", "title=h1") == "Cloudflare"
    assert await wall_of(browser, "js", "await fetch('/api'), []") == "DataDome"
    await browser("click", "#pop")
    await browser("tab", "3")
    assert await wall_of(browser, "html") == "Cloudflare"
    await browser("goto", site.url())
    assert await wall_of(browser, "extract", "li", "a=", "--next", "#next") == "PerimeterX"
    await browser("goto", site.url("/app"))
    assert await wall_of(browser, "extract", "li", "a=") == "DataDome"


@pytest.mark.slow
async def test_a_challenge_that_ends_by_itself_is_waited_for(make_site, open_browser):
    passing = "<script>document.cookie = 'ok=1'; setTimeout(() => location.reload(), 200)</script>"
    wall = Response(passing, 202, {"x-amzn-waf-action": "challenge"})
    site = make_site({"/": lambda request: "Shoes" if request.headers["Cookie"] else wall})
    assert await (await open_browser(site))("text") == "Shoes"
