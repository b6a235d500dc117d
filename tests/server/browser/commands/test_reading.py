import re
import socket
import time

from skillcell.errors import Reason
from skillcell_server.browser.commands import navigation
from tests.support.site import Response

PIXEL = Response(
    "<svg xmlns='http://www.w3.org/2000/svg' width='3' height='2'/>",
    headers={"Content-Type": "image/svg+xml"},
)
PAGE = """<!DOCTYPE html><title>Shelf</title>
<meta property="og:title" content="OG"><meta name="twitter:card" content="summary">
<meta name="author" content="Ana">
<script type="application/ld+json">{"@type": "Book"}</script>
<script type="application/ld+json">{broken</script>
<style>h1 { color: rgb(1, 2, 3) }</style>
<h1 id="top" data-x="1">Page   1</h1>
<p>One <b>bo</b>ld.<br>Two</p><table><tr><td>A</td><td>B</td></tr></table>
<p style="display:none">none</p><p style="opacity:0">ghost</p><p style="visibility:hidden">veiled</p>
<p style="position:absolute;left:-9999px">away</p><p style="font-size:0">tiny</p>
<details><summary>More</summary>folded</details>
<div><template shadowrootmode="open"><p>In shadow</p></template></div>
<a href="/list?page=2">Next</a> <img src="/pixel" alt="">
<form id="f" action="/go" method="post">
<input name="action" value="x" required><input name="parentNode" disabled>
<input type="password" name="pw" value="hunter2">
<input type="hidden" name="csrf" value="abc"><select name="plan"><option value="p">Pro</option></select>
</form>
<script>console.warn("slow"); console.log("fine")</script>
"""
PATCHED = """<script>
for (const type of [Element, Node, Document]) for (const name of Object.getOwnPropertyNames(type.prototype))
  try { Object.defineProperty(type.prototype, name, {get() { throw new Error("patched") }}) } catch {}
JSON.stringify = getComputedStyle = Array.prototype.map = null
</script>"""


async def test_reading_commands_answer_in_the_wire_formats(make_site, open_browser):
    site = make_site({"/": PAGE, "/pixel": PIXEL})
    browser = await open_browser(site)
    await browser("wait", "--load")
    for command, reply in {
        ("text",): "Page 1\nOne bold.\nTwo\nA\tB\nMore\nIn shadow\nNext",
        ("text", "h1"): "Page 1",
        ("html", "xpath=//h1"): "Page   1",
        ("html", "*css=p >> b"): "One <b>bo</b>ld.<br>Two",
        ("links",): f"Next → {site.origin}/list?page=2",
        ("attrs", "h1"): '{\n  "id": "top",\n  "data-x": "1"\n}',
        ("attrs", "#no"): "Element not found: #no",
        ("css", "h1", "color"): "rgb(1, 2, 3)",
        ("is", "visible", "text=Page 1"): "true",
        ("is", "visible", "#no"): "false",
        ("is", "disabled", "[name=parentNode]"): "true",
        ("is", "focused", "h1"): "false",
        ("url",): site.url(),
        ("tabs",): f"→ [1] Shelf — {site.url()}",
        ("inspect", "--history"): "(no style modifications)",
        ("dialog",): "(no dialogs captured)",
        ("wait", "p"): "Element p appeared",
        ("scroll",): "Scrolled to bottom",
        ("scroll", "h1", "--times", "2", "--wait", "1"): "Scrolled 2 times (h1) with 1ms delay",
        ("data", "--og"): '{\n  "openGraph": {\n    "title": "OG"\n  }\n}',
    }.items():
        assert await browser(*command) == reply, command
    for command, pattern in {
        ("html",): "^<!DOCTYPE html><html>",
        ("accessibility",): r'^- heading "Page 1" \[level=1\]',
        ("status",): "^Status: healthy\n.*\nTabs: 1",
        ("perf",): r"\nttfb +\d+ms\n",
        ("inspect", "h1"): r"^Element: <h1>\nSelector: h1\nDimensions: \d+ x \d+.*h1 \{ color",
        ("console", "--errors"): r"^\[\d{4}-.*Z\] \[warning\] slow$",
        ("network",): rf"^GET {site.url()} → 200 \(\d+ms, \d+B\)",
    }.items():
        assert re.search(pattern, await browser(*command), re.DOTALL), command

    [form] = await browser.json("forms")
    assert (form["action"], form["method"], form["id"]) == (site.url("/go"), "post", "f")
    assert [field.get("value") for field in form["fields"]] == ["x", None, "[redacted]", "[redacted]", "p"]
    assert form["fields"][4]["options"] == [{"value": "p", "text": "Pro"}]
    media = await browser.json("media", "--images")
    assert (media["total"], media["images"][0]["naturalWidth"]) == (1, 3)
    data = await browser.json("data")
    assert (data["jsonLd"], data["twitterCards"]) == ([{"@type": "Book"}], {"card": "summary"})
    assert data["meta"] == {"author": "Ana", "title": "Shelf"}
    for log, empty in {"console": "(no console messages)", "network": "(no network requests)"}.items():
        assert await browser(log, "--clear") == f"{log.title()} buffer cleared."
        assert await browser(log) == empty


async def test_a_page_that_patches_every_prototype_is_still_read(make_site, open_browser):
    browser = await open_browser(make_site({"/": "<a href='/x'>Link</a>" + PATCHED}))
    assert await browser("text") == "Link"
    assert await browser("snapshot") == '@e1 [link] "Link"'
    assert (await browser.json("extract", "a", "name="))["items"] == [{"name": "Link"}]


async def test_bad_input_names_its_cause(make_site, open_browser):
    site = make_site(
        {
            "/": "<p>a</p><p>b</p>",
            "/big": "é" * 600,
            "/odd": "<body><script>document.body.append('\\ud800')</script>",
        }
    )
    browser = await open_browser(site, max_reply_bytes=1000)
    for command, (reason, words) in {
        ("click",): (Reason.BAD_USAGE, "Usage: browse click SELECTOR"),
        ("clik", "p"): (Reason.UNKNOWN_COMMAND, "did you mean `click`"),
        ("snapshot", "-ic"): (Reason.BAD_USAGE, "no flag -ic"),
        ("goto", "/list"): (Reason.BAD_USAGE, "Invalid URL: /list"),
        ("goto", "file:///nowhere"): (Reason.SITE_NOT_ALLOWED, "load-html"),
        ("goto", "data:text/html,x"): (Reason.SITE_NOT_ALLOWED, "only http"),
        ("newtab", "javascript:void(0)"): (Reason.SITE_NOT_ALLOWED, "only http"),
        ("wait", "500"): (Reason.BAD_USAGE, "sleeps by itself"),
        ("wait", "#no", "1"): (Reason.COMMAND_FAILED, "Operation timed out: wait"),
        ("html", "p"): (Reason.COMMAND_FAILED, "Selector matched multiple elements. It matched"),
        ("click", "p"): (Reason.COMMAND_FAILED, "Selector matched multiple elements. It matched"),
        ("html", "p[["): (Reason.BAD_USAGE, "Invalid selector"),
        ("click", "nope=1"): (Reason.BAD_USAGE, "Invalid selector"),
        ("click", ""): (Reason.BAD_USAGE, "A selector has"),
        ("click", "@e1"): (Reason.COMMAND_FAILED, "Ref @e1 not found."),
        ("press", "Nope"): (Reason.BAD_USAGE, "Unknown key"),
        ("tab", "9"): (Reason.NOT_FOUND, "Tab 9 not found"),
        ("viewport", "99999x1"): (Reason.BAD_USAGE, "8192"),
        ("upload", "p", "/absent"): (Reason.COMMAND_FAILED, "not in the cell"),
        ("network", "--capture", "--filter", "(a)\\1"): (Reason.BAD_USAGE, "back-reference"),
        ("extract", "p", "a=b", "a=i"): (Reason.BAD_USAGE, "different fields"),
    }.items():
        error = await browser.error(*command)
        assert (error.reason, words in str(error)) == (reason, True), (command, error)
    assert (await browser.error("url", tab=7)).reason is Reason.NOT_FOUND
    await browser("goto", site.url("/big"))
    assert "1,200 bytes, over the limit of 1,000" in str(await browser.error("text"))
    await browser("goto", site.url("/odd"))
    assert await browser("text") == "?"


async def test_a_missing_element_fails_and_says_why(make_site, open_browser):
    page = "<button hidden>a</button><input disabled>"
    browser = await open_browser(make_site({"/": page}), element_seconds=0.3)
    for command in [("click", "#no"), ("html", "#no"), ("click", "button"), ("fill", "input", "x")]:
        error = await browser.error(*command)
        assert error.message.startswith(f"Operation timed out: {command[0]}: ")
        assert error.details["selector"] == command[1]
    assert await browser.json("extract", "li", "a=b") == {"items": [], "count": 0}


async def test_a_page_that_hangs_costs_only_its_tab(make_site, open_browser):
    site = make_site({"/": "<p>fine</p>"})
    browser = await open_browser(site)
    browser.session.state.deadline.seconds = 0.5
    assert "closetab" in (await browser.error("js", "await new Promise(() => {})")).hint
    browser.session.state.deadline.seconds = 60
    await browser("js", "setTimeout(() => { for (;;) alert('again') })")
    assert await browser("closetab") == "Closed tab"
    await browser("goto", site.url())
    assert await browser("text") == "fine"


async def test_a_tab_works_again_after_a_page_that_failed_or_never_loaded(
    make_site, open_browser, monkeypatch
):
    site = make_site({"/": "fine"})
    site.pages["/never"] = site.hang
    browser = await open_browser(site)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        error = await browser.error("goto", f"http://127.0.0.1:{closed.getsockname()[1]}/")
    assert error.reason is Reason.SITE_UNREACHABLE
    await browser("goto", site.url())
    monkeypatch.setattr(navigation, "_NAVIGATION_MS", 300)
    assert "Operation timed out: goto" in str(await browser.error("goto", site.url("/never")))
    assert await browser("text") == "fine"


async def test_extract_gives_neither_stale_rows_nor_an_outage_as_data(make_site, open_browser):
    find = "fetch('/find').then((reply) => reply.text()).then((text) => (row.innerText = text))"
    pages = {
        "/": f'<li id=row>old</li><button onclick="{find}">Find</button>',
        "/find": lambda _: time.sleep(3) or "new",
        "/down": Response("Sorry", 503),
    }
    site = make_site(pages)
    browser = await open_browser(site, element_seconds=2)
    await browser("click", "button")
    assert (await browser.json("extract", "li", "text="))["items"] == [{"text": "new"}]
    await browser("goto", site.url("/down"))
    assert (await browser.error("extract", "li", "text=")).reason is Reason.SITE_UNREACHABLE


async def test_extract_gives_an_item_for_each_row(make_site, open_browser):
    page = """<ul></ul><script>setTimeout(() => document.querySelector("ul").innerHTML = `
      <li data-id="1"><a href="/a">First  one</a><i>x</i><i>y</i><input value="3"></li>
      <li data-id="2"><a>Second</a></li>`, 100)</script>"""
    site = make_site({"/": page})
    browser = await open_browser(site)
    fields = [
        "id=@data-id",
        "title=a",
        "url=xpath=./a/@href",
        "tag=:scope > i",
        "last=i >> nth=-1",
        "n=input",
    ]
    assert await browser.json("extract", "li", *fields) == {
        "items": [
            {"id": "1", "title": "First one", "url": site.url("/a"), "tag": "x", "last": "y", "n": "3"},
            {"id": "2", "title": "Second", "url": None, "tag": None, "last": None, "n": None},
        ],
        "count": 2,
    }
