import base64
import email
import json
import struct
import time

from skillcell.errors import Reason
from skillcell_server.policy.scopes import Scope
from tests.support.site import Response, redirect

FORM = """<form action="/done" method="post" enctype="multipart/form-data">
<label>Name <input name="name" value="old"></label><input name="note"><input type="date" name="day">
<select name="plan"><option>Free</option><option value="p">Pro plan</option></select>
<input type="file" name="file" hidden><button>Save</button></form>
<p onmouseover="this.textContent='hovered'">rest</p>
<button id="more"
 onclick="fetch('/slow').then(r => r.text()).then(t => this.textContent = t)">More</button>"""


def size_of(png):
    return struct.unpack(">II", png[16:24])


async def test_a_form_is_filled_in_and_the_next_command_sees_the_result(make_site, open_browser):
    site = make_site({"/": FORM, "/done": lambda _: time.sleep(0.2) or "<h1>Saved</h1>", "/slow": "loaded"})
    browser = await open_browser(site)
    browser.files["/in/up.txt"] = b"hello"
    for command, reply in [
        (("fill", "text=Name", "Ana", "Luz"), "Filled text=Name"),
        (("press", "Tab"), "Pressed Tab"),
        (("type", "é", "--b"), "Typed 5 characters"),
        (("fill", "[name=day]", "2030-01-02"), "Filled [name=day]"),
        (("select", "select", "Pro", "plan"), 'Selected "Pro plan" in select'),
        (("upload", "[type=file]", "/in/up.txt"), "Uploaded: up.txt (5B)"),
        (("hover", "p"), "Hovered p"),
        (("text", "p"), "hovered"),
        (("click", "#more"), f"Clicked #more → now at {site.url()}"),
        (("wait", "text=loaded"), "Element text=loaded appeared"),
        (("click", "text=Save"), f"Clicked text=Save → now at {site.url('/done')}"),
        (("text",), "Saved"),
        (("back",), f"Back → {site.url()}"),
        (("goto", site.url("/no")), f"Navigated to {site.url('/no')} (404)"),
        (("goto", "about:blank"), "Navigated to about:blank (unknown)"),
        (("back",), f"Back → {site.url('/no')}"),
        (("forward",), "Forward → about:blank"),
    ]:
        assert await browser(*command) == reply
    [sent] = site.hits("/done")
    for value in ("Ana Luz", "é --b", "2030-01-02", "p", "hello"):
        assert f"\r\n\r\n{value}\r\n".encode() in sent.body
    assert not browser.asked


async def test_scopes_are_checked_for_each_command(make_site, open_browser):
    site = make_site({"/": FORM})
    for options, refused, hint in [
        ({"scopes": frozenset({Scope.READ, Scope.WRITE})}, ("js", "1"), "access: script"),
        ({"scopes": frozenset({Scope.READ})}, ("click", "text=Save"), "access: write"),
        ({"read_only": True}, ("press", "Enter"), "--read-only"),
    ]:
        browser = await open_browser(site, **options)
        error = await browser.error(*refused)
        assert (error.reason, hint in error.hint) == (Reason.COMMAND_NOT_ALLOWED, True)
        assert await browser("scroll") == "Scrolled to bottom"
    assert not site.hits("/done")


async def test_a_refused_navigation_fails_the_command_that_caused_it(make_site, open_browser):
    other = make_site({"/": "other"}, name="other.localhost")
    page = f"""<a id="link" href="{other.url()}">a</a><a id="hop" href="/hop">b</a>
    <button onclick="window.open('{other.url()}')">c</button><form action="{other.url()}"><input></form>"""
    site = make_site({"/": page, "/hop": redirect(other.url())}, name="shop.localhost")
    browser = await open_browser(site)
    await browser("fill", "input", "x")
    for command in [
        ("press", "Enter"),
        ("goto", other.url()),
        ("goto", site.url("/hop")),
        ("newtab", site.url("/hop")),
        ("click", "#link"),
        ("click", "#hop"),
        ("click", "button"),
        ("download", other.url()),
    ]:
        assert (await browser.error(*command)).reason is Reason.SITE_NOT_ALLOWED, command
        assert await browser("url") == site.url()
    assert not other.requests


async def test_pop_ups_are_tabs_up_to_the_limit(make_site, open_browser):
    site = make_site(
        {"/": "<title>Home</title><a href='/two' target=_blank>open</a>", "/two": "<title>Two</title>2"}
    )
    pages = []
    browser = await open_browser(site, max_tabs=3, on_page=pages.append)
    await browser("click", "a")
    await browser("wait", "--load", tab=2)
    assert await browser("tabs") == f"→ [1] Home — {site.url()}\n  [2] Two — {site.url('/two')}"
    assert await browser("text", tab=2) == "2"
    assert (await browser.json("newtab", site.url("/three")))["tabId"] == 3
    assert "limit of 3 tabs" in str(await browser.error("newtab"))
    assert await browser("tab", "1") == "Switched to tab 1"
    await browser("click", "a")
    assert await browser("closetab", "2") == "Closed tab 2"
    assert [line[3] for line in (await browser("tabs")).split("\n")] == ["1", "3"]
    assert pages == [site.url(), site.url("/two"), site.url("/three")]


async def test_own_frames_work_and_foreign_ones_cannot_be_read_or_driven(make_site, open_browser):
    inner = """<p>%s</p><form action="/got"><input name="q"><button>Go</button></form>
    <script>console.log(document.querySelector("p").textContent)</script>"""
    other = make_site({"/": inner % "foreign words"}, name="other.localhost")
    page = f"""<iframe id="own" name="inner" src="/inner"></iframe><input id="last">
    <div style="display:inline-block"><iframe id="far" src="{other.url()}"></iframe></div>"""
    site = make_site(
        {"/": page, "/inner": inner % "own words", "/got": f"<a href='{other.url()}'>away</a>"},
        name="shop.localhost",
    )
    browser = await open_browser(site)
    await browser("wait", "--load")
    await browser("archive")
    archived = b"".join(
        part.get_payload(decode=True) or b""
        for part in email.message_from_bytes(browser.files["/out/page.mhtml"]).walk()
    )
    assert b"own words" in archived
    replies = [await browser(command) for command in ("snapshot", "accessibility", "text", "html", "console")]
    assert "foreign words" not in str([archived, replies])

    await browser("click", "#last")
    await browser("press", "Tab")
    for command in [
        ("type", "x"),
        ("press", "Enter"),
        ("frame", "#far"),
        ("frame", "--url", "other"),
        ("click", "#far"),
        ("click", "div"),
        ("hover", "#far"),
    ]:
        assert (await browser.error(*command)).reason is Reason.SITE_NOT_ALLOWED, command
    for selector in (
        "#far >> internal:control=enter-frame >> p",
        "aria-ref=f2e1",
        'p >> internal:has="\\u0061ria-ref=f2e1"',
    ):
        assert (await browser.error("text", selector)).reason is Reason.BAD_USAGE
    assert not other.hits("/got")

    for way in (["#own"], ["--name", "inner"], [await browser.ref("[iframe]")]):
        await browser("frame", "main")
        await browser("snapshot")
        assert await browser("frame", *way) == f"Switched to frame: {site.url('/inner')}"
    await browser("fill", await browser.ref("[textbox]"), "hi")
    await browser("press", "Enter")
    assert [hit.query for hit in site.hits("/got")] == [{"q": "hi"}]
    await browser("click", "a")
    assert (await browser.error("text")).reason is Reason.SITE_NOT_ALLOWED
    assert await browser("frame", "main") == "Switched to main frame"


async def test_files_go_to_the_cell(make_site, open_browser):
    page = """<body style="margin:0;height:1000px"><h1 style="width:50px;height:20px">T</h1>
    <a href="/t.csv">Table</a>
    <img src="/i"><img src="/gone">
    <button onclick="fetch('/api').then(r => r.text()).then(t => this.id = 'done')">Load</button>"""
    csv, image = (Response("a,b", headers={"Content-Type": kind}) for kind in ("text/csv", "image/png"))
    site = make_site({"/": page, "/t.csv": csv, "/i": image, "/api": '{"n": 1}'})
    browser = await open_browser(site)
    assert await browser("viewport", "400x300") == "Viewport set to 400x300"
    for args, kind, size in [
        ((), "", (400, 1000)),
        (("--viewport",), " (viewport)", (400, 300)),
        (("h1",), " (element)", (50, 21)),
        (("--clip", "0,0,9,8"), " (clip 0,0,9,8)", (9, 8)),
    ]:
        assert await browser("screenshot", *args, "/tmp/s.png") == f"Screenshot saved{kind}: /tmp/s.png"
        assert size_of(browser.files["/tmp/s.png"])[0] == size[0]
        assert abs(size_of(browser.files["/tmp/s.png"])[1] - size[1]) <= 1
    assert await browser("viewport", "--scale", "2") == "Viewport set to 400x300 @ 2x"
    inline = await browser("screenshot", "--viewport", "--base64")
    assert size_of(base64.b64decode(inline.removeprefix("data:image/png;base64,"))) == (800, 600)

    assert (
        await browser("pdf", "--format", "a4", "--page-numbers", "--margins", "1cm")
        == "PDF saved: /out/page.pdf"
    )
    assert browser.files["/out/page.pdf"].startswith(b"%PDF")
    assert await browser("download", await browser.ref("Table")) == "Downloaded: /out/t.csv (0KB, text/csv)"
    assert browser.files["/out/t.csv"] == b"a,b"
    for url in (site.url("/t.csv"), "data:text/csv,a,b"):
        assert await browser("download", url, "--base64") == "data:text/csv;base64,YSxi"
    assert (await browser.error("download", site.url("/no"))).message == "Download failed: HTTP 404 Not Found"
    assert await browser("scrape", "images", "--dir", "/tmp/p") == (
        "Scraped 1 items to /tmp/p/\n  [1/2] image-001.png (0KB)\n"
        "  [2/2] FAILED: Download failed: HTTP 404 Not Found\n\n"
        "Summary: 1 succeeded, 1 failed, 0KB total"
    )
    await browser("network", "--capture", "--filter", r"^http.*/(a\w+|other)")
    await browser("click", "button")
    await browser("wait", "#done")
    assert "Captured 1 responses" in await browser("network", "--capture", "stop")
    await browser("network", "--export", "n.jsonl")
    assert json.loads(browser.files["/out/n.jsonl"])["body"] == '{"n": 1}'


async def test_admin_commands_stay_on_the_runs_sites(make_site, open_browser):
    other = make_site({"/i": ""}, name="other.localhost")
    page = f"<img src='{other.url('/i')}'><img src='/hop'>"
    site = make_site({"/": page, "/hop": redirect(other.url("/i?hop=1"))}, name="shop.localhost")
    browser = await open_browser(site)
    await browser("wait", "--load")
    await browser.page.context.add_cookies([{"name": "far", "value": "1", "url": other.url()}])
    browser.files.update(
        {"a.js": b"const n = await Promise.resolve(2);\nreturn n * 2", "a.html": b"<h1>Mine</h1>"}
    )
    browser.files["a.json"] = b'{"html": "<p>x</p>"}'
    for command, reply in [
        (("js", "1 + 1"), "2"),
        (("js", "var a = 3; a"), "3"),
        (("js", "await Promise.resolve({a: 1});"), '{\n  "a": 1\n}'),
        (("eval", "a.js"), "4"),
        (("cookie", "k=v"), "Cookie set: k=****"),
        (("storage", "set", "k", "a", "b"), 'Set localStorage["k"]'),
        (("header", "X-Key: 42"), "Header set: X-Key: ****"),
        (("useragent", "Probe/1"), "User agent set: Probe/1"),
        (("setContent", "a.html"), "Loaded HTML: a.html (13 bytes)"),
        (("text",), "Mine"),
        (("load-html", "--from-file", "a.json"), "Loaded HTML: (inline from --from-file, 8 chars)"),
    ]:
        assert await browser(*command) == reply
    assert [cookie["name"] for cookie in await browser.json("cookies")] == ["k"]
    assert (await browser.json("storage"))["localStorage"] == {"k": "a b"}
    assert (await browser.error("header", "Host: x")).reason is Reason.BAD_USAGE
    assert "boom" in str(await browser.error("js", "throw new Error('boom')"))

    site.requests.clear()
    other.requests.clear()
    await browser("newtab", site.url())
    await browser("wait", "--load")
    await browser("download", site.url())
    assert {(r.headers["X-Key"], r.headers["User-Agent"], r.headers["Cookie"]) for r in site.requests} == {
        ("42", "Probe/1", "k=v")
    }
    assert [request.headers["X-Key"] for request in other.requests] == [None, None]
