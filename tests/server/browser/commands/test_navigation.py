import asyncio
import base64

import pytest

from skillcell.errors import Reason
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.url_credentials import hide_password
from skillcell_server.secrets.secret import Secret
from tests.support.site import Response, redirect

FILE = Response("a,b", headers={"Content-Disposition": "attachment; filename=a.csv"})


async def test_goto_says_where_it_landed_and_what_stopped_it(make_site, open_browser):
    pages = {"/": "Home", "/old": redirect("/"), "/away": "<script>location = '//no.localhost/'</script>"}
    site, warnings = make_site(pages), []
    browser = await open_browser(site, warn=warnings.append, command_seconds=10)
    assert (
        await browser("goto", site.url("/old"))
        == f"Navigated to {site.url('/old')} → now at {site.url()} (200)"
    )
    for url in (site.url("/?q=é#a b"), site.origin):
        assert await browser("goto", url) == f"Navigated to {url} (200)"
    assert (await browser.error("goto", site.url("/away"))).reason is Reason.SITE_NOT_ALLOWED
    await browser("goto", site.url("/absent"))
    assert await browser("text") == "not found"
    assert "HTTP 404" in warnings.pop()


async def test_pages_and_downloads_send_a_language_and_a_referer(make_site, open_browser):
    site = make_site({"/": "Home", "/file": FILE})
    browser = await open_browser(site)
    await browser("useragent", "Other")
    await browser("goto", site.url("/?a=1#b"))
    await browser("download", site.url("/file"))
    sent = site.hits("/") + site.hits("/file")
    assert [request.headers["Accept-Language"][:5] for request in sent] == ["en-US"] * 3
    assert sent[-1].headers["Referer"] == site.url("/?a=1")


def behind_password(request):
    if request.headers["Authorization"] == "Basic " + base64.b64encode(b"al:s3/cr@t").decode():
        return "Welcome, s3/cr@t"
    return Response("Who?", 401, {"WWW-Authenticate": 'Basic realm="x"'})


@pytest.mark.parametrize("password", ["s3%2Fcr@t", "{{secret:pw}}"])
async def test_a_password_in_a_url_is_used_and_never_shown(make_site, open_browser, password):
    other = make_site({"/": behind_password})
    site, steps = make_site({"/": "", "/in": behind_password, "/out": redirect(other.url())}), []
    secrets = {"pw": Secret("s3/cr@t", Sites.of([site.host]))} if "secret" in password else {}
    secrets["far"] = Secret("far-away", Sites.of(["example.com"]))
    browser = await open_browser(site, secrets=secrets, on_step=steps.append)

    def url(password, path="/in"):
        return site.url(path).replace("//", f"//al:{password}@")

    assert (await browser.error("goto", url("{{secret:far}}"))).reason is Reason.SECRET_NOT_ALLOWED
    assert not site.hits("/in")
    assert (await browser("goto", url("no"))).endswith("(401)")
    assert await browser("goto", url(password)) == f"Navigated to {site.url('/in')} (200)"
    assert (await browser("url"), await browser("text")) == (site.url("/in"), "Welcome, [redacted]")
    assert (await browser("download", site.url("/in"))).startswith("Downloaded")
    assert (await browser("goto", url(password, "/out"))).endswith("(401)")
    assert [request.headers["Authorization"] for request in other.hits("/")] == [None]
    assert "s3" not in str(await browser.error("goto", url("s3/x")))
    assert not any(word in f"{steps} {browser.audited}" for word in ("s3", "al:no"))


def test_only_a_password_is_hidden():
    for text in ("http://a.test:80/@al", "https://a.test/x:y@z", "http://al@a.test/", "a@href"):
        assert hide_password(text) == text
    for password in ("p", "p@q", "p/q", "p#q:r"):
        assert hide_password(f"http://al:{password}@a.test/") == "http://al:****@a.test/"


async def test_a_tab_that_was_opened_for_a_download_closes(make_site, open_browser):
    site = make_site({"/": "<a href=/file target=_blank>Get</a>", "/file": FILE})
    browser = await open_browser(site, max_tabs=2)
    for _ in range(3):
        await browser("click", "a")
        await browser("save-download")
        assert browser.files.pop("/out/a.csv") == b"a,b"
        async with asyncio.timeout(20):
            while not (await browser("status")).endswith("Tabs: 1"):  # noqa: ASYNC110
                await asyncio.sleep(0.02)


async def test_html_can_show_shadow_roots_as_they_are_drawn(make_site, open_browser):
    page = "<div><template shadowrootmode=open><h1><slot></slot></h1><p>In</p></template><b>Out</b></div>"
    browser = await open_browser(make_site({"/": page}))
    assert await browser("html", "div") == "<b>Out</b>"
    assert await browser("html", "div", "--shadow") == "<h1><b>Out</b></h1><p>In</p>"
    assert "<body><div><h1>" in await browser("html", "--shadow")
    assert await browser("text") == "Out\nIn"
