"""`expect`, `read`, `frame --with` and `click --at` stay within the session's locks."""

import json

from skillcell.errors import Reason
from skillcell_server.policy.sites import Sites
from skillcell_server.secrets.secret import Secret

LOGIN = """<title>Bank</title><h1>Welcome</h1><label for=pw>Password</label>
<input id=pw type=password oninput="echo.textContent = document.title = 'Got ' + this.value">
<input id=kept type=password><p id=echo></p><button>Next</button><script>kept.value = "site's own"</script>"""


def pattern(source):
    return "--value", json.dumps({"regex": source})


async def test_a_secret_cannot_be_spelled_out(make_site, open_browser):
    site = make_site({"/": LOGIN})
    browser = await open_browser(site, secrets={"pw": Secret("tangerine-7", Sites.of([site.host]))})
    await browser("fill", "#pw", "{{secret:pw}}")
    for guess in ("tan", "xyz"):
        for check, selector in (("value", "#pw"), ("value", "label"), ("text", "#echo"), ("text", "body")):
            error = await browser.error("expect", check, selector, *pattern(guess))
            assert error.reason is Reason.SECRET_NOT_ALLOWED, (check, selector)
        await browser("expect", "title", "--not", *pattern(guess))
    for command in (
        ("read", "inner-text", "#echo"),
        ("read", "text-content", "p", "--all"),
        ("expect", "aria", "h1", "--value", '"- heading"'),
    ):
        assert (await browser.error(*command)).reason is Reason.SECRET_NOT_ALLOWED, command
    await browser("expect", "text", "h1", *pattern("^Wel"))
    await browser("click", 'role=button[name*="next"i]')


async def test_a_password_that_the_site_filled_in_stays_hidden(make_site, open_browser):
    browser = await open_browser(make_site({"/": LOGIN}))
    assert (
        await browser.error("expect", "value", "#kept", *pattern("^s"))
    ).reason is Reason.SECRET_NOT_ALLOWED
    assert await browser.json("read", "value", "#kept") == "[redacted]"
    for words in (["text", "h1"], ["text", "h1", "--value", "7"], ["text", "h1", *pattern("(")], ["odd"]):
        assert (await browser.error("expect", *words)).reason is Reason.BAD_USAGE, words


async def test_a_foreign_frame_is_neither_searched_nor_called_empty(make_site, open_browser):
    other = make_site({"/": "<b>Theirs</b>"}, name="other.localhost")
    site = make_site({"/": f"<iframe src={other.url()}></iframe>"}, name="own.localhost")
    for sites, is_found in (([site], False), ([site, other], True)):
        browser = await open_browser(*sites)
        await browser("wait", "--load")
        if is_found:
            assert other.url() in await browser("frame", "--with", "b")
        else:
            error = await browser.error("frame", "--with", "b", "--timeout", "0")
            assert error.reason is Reason.SITE_NOT_ALLOWED


async def test_the_gate_judges_what_is_at_the_chosen_point(make_site, open_browser):
    page = """<div id=row style="width: 400px; height: 40px"><button style="width: 90px; height: 40px"
        onclick="document.title = 'gone'">Delete account</button></div>"""
    browser = await open_browser(make_site({"/": page}))
    assert (await browser.error("click", "#row", "--at", "10,10")).reason is Reason.APPROVAL_DENIED
    assert await browser.page.title() == ""
    browser.person = browser.yes
    await browser("click", "#row", "--at", "10,10")
    assert await browser.page.title() == "gone"
