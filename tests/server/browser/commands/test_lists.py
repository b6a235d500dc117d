"""`extract`, `details` and `json`: a list is whole, or the command says that it is not."""

import json
import time

import pytest

from skillcell.errors import Reason
from tests.support.site import Response, redirect


@pytest.fixture
def visit(make_site, open_browser):
    async def visit(pages, **options):
        site, warnings = make_site(pages), []
        browser = await open_browser(site, warn=warnings.append, **options)
        browser.site, browser.warnings = site, warnings
        return browser

    return visit


async def column(browser, *flags, rows="li"):
    return [item["n"] for item in (await browser.json("extract", rows, "n=", *flags))["items"]]


def numbers(count):
    return [str(number) for number in range(count)]


def linked(last, ending="", **special):
    def page(request):
        number = int(request.query.get("p", 0))
        pager = f"<a class=next href='?p={number + 1}'>Next</a>" if number < last else ending
        usual = f"{pager}<ul><li>{2 * number}<li>{2 * number + 1}</ul>{pager}"
        return special.get(f"p{number}", usual)

    return page


async def test_next_links_are_followed_to_the_end_with_no_right_to_write(visit):
    endings = [
        "",
        "<a class=next hidden href=?p=9>Next</a>",
        "<p class=disabled><a class=next href=#>Next</a>",
    ]
    pages = {f"/{index}": linked(1, ending) for index, ending in enumerate(endings)}
    browser = await visit({"/": linked(0), "/long": linked(4), **pages}, read_only=True)
    assert await column(browser, "--next", ".next") == numbers(2)
    assert "matches nothing" in browser.warnings.pop()
    for path in pages:
        await browser("goto", browser.site.url(path))
        assert await column(browser, "--next", ".next") == numbers(4)
    assert not browser.warnings
    for limit, complete in ((2, False), (5, True)):
        await browser("goto", browser.site.url("/long"))
        result = await browser.json("extract", "--next", ".next", "--max-pages", str(limit), "li", "n=")
        assert (result["count"], result["pages"], result["complete"]) == (2 * limit, limit, complete)
    assert len(browser.warnings) == 1


@pytest.mark.slow
async def test_a_list_that_breaks_off_is_an_error(visit):
    cases = {
        "loop": linked(1, "<a class=next href=?p=1>Next</a>"),
        "HTTP 500": linked(3, p1=Response("<li>Sorry", 500)),
        "has no rows": linked(3, p1="<h1>Something went wrong</h1>"),
        "did not change": "<li>0</li><a class=next href=?p=1>Next</a>",
        "that differ": "<li>0</li><a class=next href=?p=1>2</a><a class=next href=?p=2>3</a>",
        "outside the allowed": "<li>0</li><a class=next href=http://other.localhost/>Next</a>",
    }
    browser = await visit(
        {"/": "", **{f"/{n}": page for n, page in enumerate(cases.values())}}, element_seconds=0.2
    )
    for number, words in enumerate(cases):
        await browser("goto", browser.site.url(f"/{number}"))
        assert words in (await browser.error("extract", "li", "n=", "--next", ".next")).message


def redrawn(label="Next", operator="="):
    return f"""<ul id=list><li>0<li>1</ul><button id=next>{label}</button><script>let p = 0;
    next.onclick = async () => {{
      list.innerHTML {operator} await (await fetch("/rows?p=" + ++p)).text();
      next.disabled = p === 2;
    }}</script>"""


def two_rows(request):
    return "".join(f"<li>{2 * int(request.query['p']) + row}" for row in (0, 1))


async def test_a_next_button_is_clicked_through_the_gate(visit):
    pages = {"/": redrawn(), "/more": redrawn(operator="+="), "/pay": redrawn("Delete"), "/rows": two_rows}
    browser = await visit(pages)
    for path in ("/", "/more"):
        await browser("goto", browser.site.url(path))
        assert await column(browser, "--next", "#next") == numbers(6)
    await browser("goto", browser.site.url("/pay"))
    assert (await browser.error("extract", "li", "n=", "--next", "#next")).reason is Reason.APPROVAL_DENIED
    assert len(browser.site.hits("/rows")) == 4

    reader = await visit(pages, read_only=True)
    assert (await reader.error("extract", "li", "n=", "--next", "#next")).reason is Reason.COMMAND_NOT_ALLOWED
    assert not reader.site.hits("/rows")


VIRTUAL = """<div id=pane style="height:200px;overflow:auto"><div style="height:2400px;position:relative">
</div></div><script>
const pool = Array.from({length: 12}, () => pane.firstChild.appendChild(document.createElement("li")));
(pane.onscroll = () => {
  const first = Math.min(Math.floor(pane.scrollTop / 20), 108);
  for (let n = first; n < first + 12; n++) {
    pool[n % 12].style = `position:absolute;height:20px;top:${n * 20}px`;
    pool[n % 12].textContent = n < 60 ? n : "same";
  }
})()</script>"""
ENDLESS = """<style>li {height: 500px}</style><ul id=list><li>0<li>1</ul><p id=end>.</p><script>let p = 0;
new IntersectionObserver(async ([{isIntersecting}]) => {
  const reply = isIntersecting && p < 3 && await fetch(location.search.slice(1) + "?p=" + ++p);
  if (reply.ok) list.insertAdjacentHTML("beforeend", await reply.text());
}).observe(end)</script>"""


@pytest.mark.slow
async def test_scrolling_gives_each_row_once(visit):
    pages = {"/": VIRTUAL, "/endless": ENDLESS, "/rows": two_rows, "/down": Response("", 503)}
    browser = await visit(pages)
    assert await column(browser, "--scroll") == numbers(60) + ["same"] * 60
    cut = await browser.json("extract", "li", "n=", "--scroll", "--max-pages", "2")
    assert (cut["complete"], cut["items"][0]) == (False, {"n": "0"})
    await browser("goto", browser.site.url("/endless?/rows"))
    assert await column(browser, "--scroll") == numbers(8)
    await browser("goto", browser.site.url("/endless?/down"))
    assert "HTTP 503" in (await browser.error("extract", "li", "n=", "--scroll")).message


async def test_fields_order_and_warnings(visit):
    page = """<form><b>x</b><b>y</b><select id=one><option value=1>One</select>
    <select id=many multiple><option selected value=a>A<option value=b>B
    <option selected value=c>C</select></form>
    <ul><li>0<li hidden>1</ul><p aria-rowindex=3>1<p aria-rowindex=2>0</p>
    <div><i style="position:absolute;top:90px">1</i><i style="position:absolute;top:9px">0</i></div>
    <div style="display:flex"><u style="order:2">1</u><u>0</u></div>"""
    browser = await visit({"/": page}, element_seconds=0.1)
    fields = {
        "b": "x",
        "all:b": ["x", "y"],
        "#one": "1",
        "#one@label": "One",
        "#many": "a, c",
        "all:#many@label": ["A", "C"],
    }
    for selector, value in fields.items():
        assert (await browser.json("extract", "form", f"f={selector}"))["items"] == [{"f": value}]
    for rows in "piu":
        assert await column(browser, rows=rows) == numbers(2), rows
    assert await column(browser, "--visible") == ["0"]
    assert not browser.warnings
    for words, warning in {
        ("li", "n="): "1 of the 2 rows are hidden",
        ("form", "n=.typo"): '"n" is null in every row',
        ("--scroll", "n="): "--scroll matches nothing",
    }.items():
        await browser("extract", *words)
        assert warning in browser.warnings.pop()
    assert (await browser.json("extract", "form", "--visible=b"))["items"] == [{"--visible": "x"}]


async def test_late_rows_are_waited_for_and_polls_are_not(visit):
    page = """<ul id=list><li>Loading</ul><script>setInterval(() => fetch("/poll?" + Date.now()), 30);
    new SharedWorker("/poll");
    fetch("/rows?p=0").then((reply) => reply.text()).then((rows) => (list.innerHTML = rows))</script>"""
    worker = "<script>navigator.serviceWorker.register('/w.js').catch(() => {})</script>"
    pages = {"/": page, "/rows": lambda request: time.sleep(0.5) or two_rows(request), "/poll": ""}
    browser = await visit(pages | {"/worker": worker}, element_seconds=0.5)
    assert await column(browser) == numbers(2)
    assert not browser.warnings
    await browser("goto", browser.site.url("/worker"))
    assert await column(browser) == []
    assert "service worker" in browser.warnings.pop()


async def test_details_adds_fields_or_fails(visit):
    rows = """<li><a href=/a>A</a> <a class=x href=/gone></a><a class=y href=/private></a>
    <a class=z href=//b.localhost/></a><li>B"""
    page = "<h1></h1><script>document.querySelector('h1').append(sessionStorage.name)</script>"
    pages = {"/": rows + "<script>sessionStorage.name = 'Al'</script>", "/a": page}
    browser = await visit(pages | {"/private": redirect("/login"), "/login": "<h1>Sign in"}, read_only=True)
    assert "run `extract` first" in (await browser.error("details", "url", "h=h1")).hint
    await browser("extract", "li", "url=a@href")
    assert (await browser.json("details", "url", "h=h1"))["items"] == [
        {"url": browser.site.url("/a"), "h": "Al"},
        {"url": None, "h": None},
    ]
    for link, words in {".x": "HTTP 404", ".y": "sign-in page", ".z": "outside the allowed"}.items():
        await browser("extract", "li", f"url={link}@href")
        assert words in (await browser.error("details", "url", "h=h1")).message
    assert await browser("status") == f"Status: healthy\nMode: sandboxed\nURL: {browser.site.url()}\nTabs: 1"


async def test_json_is_exact_and_an_error_page_is_no_data(visit):
    text = json.dumps({"id": 2**70, "text": "a  <b>é"}, ensure_ascii=False)
    kind = {"Content-Type": "application/json"}
    browser = await visit({"/": Response(text, headers=kind), "/no": Response("{}", 403, kind)})
    assert await browser("json") == text
    await browser("goto", browser.site.url("/no"))
    assert "HTTP 403" in (await browser.error("json")).message
    await browser("goto", browser.site.url("/absent"))
    assert "HTTP 404" in (await browser.error("extract", "body", "n=")).message
    assert await column(browser, "--any-status", rows="body") == ["not found"]
    assert "not a JSON document" in (await browser.error("json", "--any-status")).message


async def test_scroll_moves_the_pane_that_scrolls(visit):
    pane = "<main style='height:90vh;overflow:auto'><p style='height:5000px'></main>"
    browser = await visit({"/": pane, "/short": "<p hidden>a"})
    assert await browser("scroll") == "Scrolled to bottom"
    assert await browser.page.evaluate("document.querySelector('main').scrollTop") > 4000
    await browser("goto", browser.site.url("/short"))
    await browser("scroll")
    assert "moved nothing" in browser.warnings.pop()
    assert "hidden" in (await browser.error("scroll", "p")).message
