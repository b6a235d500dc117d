"""Pages that look as if all went well, as applications that draw by script often do."""

import json

import pytest

from skillcell.errors import Reason
from skillcell_server.authoring.answer_checks import answer_verdict
from tests.support.site import Response, redirect

pytestmark = pytest.mark.slow


def as_json(document, status=200):
    return Response(json.dumps(document), status, {"Content-Type": "application/json"})


@pytest.fixture
def visit(make_site, open_browser):
    async def visit(pages, seconds=4.5):
        site = make_site({"/": "", **pages})
        browser = await open_browser(site, element_seconds=seconds)
        browser.go = lambda path: browser("goto", site.url(path))
        return browser

    return visit


SEARCH = """<h1>Pans</h1><input><button onclick="load(document.querySelector('input').value)">Find</button>
<ul id=list></ul><script>async function load(q) {
  const {rows} = await (await fetch("/api?q=" + q)).json()
  if (rows) list.innerHTML = rows.map((row) => "<li>" + row).join("") }
load(location.search.slice(1))</script>"""
ANSWERS = {
    "": as_json({"rows": ["wok", "pot"]}),
    "none": as_json({"rows": []}),
    "down": as_json({}, 500),
    "private": as_json({}, 403),
    "slow": as_json({"errors": [{"message": "Slow down"}]}),
}


async def test_a_failed_request_gives_neither_an_empty_list_nor_the_earlier_rows(visit):
    pages = {"/pans": SEARCH, "/api": lambda request: ANSWERS[request.query.get("q", "")]}
    browser = await visit(pages | {"/said": "<h1>Pans</h1><p>We couldn't load your pans."}, 2)
    check = ("expect-rows", "--or-empty", "h1")
    for path, said in {"/pans?private": "403", "/pans?slow": "Slow down", "/said": "couldn't load"}.items():
        await browser.go(path)
        await browser("extract", "li", "n=")
        assert said in (await browser.error(*check)).message
    await browser.go("/pans")
    await browser("wait", "li >> nth=0")
    for query, said in {"down": "500", "slow": "Slow down", "none": ""}.items():
        await browser("fill", "input", query)
        await browser("click", "button")
        await browser("extract", "li", "n=")
        if said:
            assert said in (await browser.error(*check)).message
    assert await browser(*check) == "No rows"


async def test_a_record_that_is_missing_under_status_200(visit):
    pages = {
        "/bare": "<h1>Pan</h1>",
        "/oops": "<h1>Oops!</h1><p>We couldn't find that product.",
        "/rails": "<h1>The page you were looking for doesn't exist.</h1>",
        "/pans/7": "<h1>Pan</h1><script>fetch('/api/pans/7')</script>",
        "/list": "<li><a href=/bare>A</a><li><a href=/oops>B</a>",
    }
    browser = await visit(pages)
    for path, said in {"/oops": "error page", "/rails": "error page", "/pans/7": "404", "/bare": ""}.items():
        await browser.go(path)
        await browser("extract", "body", "name=h1", "price=b")
        if said:
            assert said in (await browser.error("expect-rows", "--field", "name")).message
    assert await browser("expect-rows", "--field", "name") == "1 rows"
    await browser.go("/list")
    await browser("extract", "li", "url=a@href")
    assert "Row 2" in (await browser.error("details", "url", "name=h1", "price=b")).message


async def test_a_list_that_goes_on_in_another_way_is_not_whole(visit):
    pagers = {
        "/numbers": "<div class=pages><b>1</b> <a href=?page=2>2</a></div>",
        "/items": "<ol><li><span>1</span><li><a href=?p=2>2</a></ol>",
        "/more": "<button>Load 20 more…</button>",
    }
    browser = await visit({path: f"<p>a<p>b</p>{pager}" for path, pager in pagers.items()})
    for path in pagers:
        await browser.go(path)
        await browser("extract", "p", "n=")
        assert "goes on" in (await browser.error("expect-rows", "--whole")).message
        assert "goes on" in (await browser.error("extract", "p", "n=", "--next", ".next")).message
    assert "goes on" in (await browser.error("extract", "p", "n=", "--scroll")).message


async def test_rows_that_timers_add_are_waited_for_once_a_check_is_used(visit):
    page = """<ul id=list><li>0</ul><script>setInterval(() => {}, 300)
    const add = () => { list.innerHTML += "<li>more"; if (list.children.length < 4) setTimeout(add, 900) }
    setTimeout(add, 1200)</script>"""
    browser = await visit({"/late": page})
    await browser.go("/late")
    await browser("expect-page", "/late")
    assert (await browser.json("extract", "li", "n="))["count"] == 4


async def test_a_sign_in_that_fails_into_a_public_page(visit):
    pages = {
        "/login": "<form method=post action=/in><input type=password name=p><button>Go</button></form>",
        "/in": redirect("/orders"),
        "/orders": "<a href=/login>Log in</a><h1>Orders</h1><ul></ul>",
    }
    browser = await visit(pages)
    await browser.go("/login")
    await browser("click", "button")
    error = await browser.error("expect-page", "/orders", "--signed-in", "--timeout", "300")
    assert error.reason is Reason.SIGN_IN_NEEDED


async def test_an_answer_that_lacks_what_a_success_had(visit):
    good = {"data": {"addNote": {"id": 7}}}
    answers = [
        as_json(good),
        Response("Fatal error"),
        as_json({"data": {"addNote": None}}),
        as_json({"data": {"addNote": {"id": 7, "__typename": "ValidationError"}}}),
    ]
    page = "<button onclick=\"fetch('/api', {method: 'POST', body: Math.random()}).then(r => r.text())\">Go"
    browser = await visit({"/new": page, "/api": lambda _: answers.pop()})
    assert answer_verdict(good) == {"data.addNote.id": None}
    assert answer_verdict(good, is_query=True) == {"data": None}
    check = ("expect-write", "POST /api", "--answer", "data.addNote.id")
    await browser.go("/new")
    for said in ("turned down", "without data.addNote.id", "without data.addNote.id"):
        await browser("click", "button")
        assert said in (await browser.error(*check)).message
    await browser("click", "button")
    assert "200" in await browser(*check)


async def test_a_nameless_control_shows_its_text(visit):
    page = "<div role=combobox tabindex=0><span role=textbox>Lisbon</span><img alt=Open></div>"
    browser = await visit({"/pick": page})
    await browser.go("/pick")
    assert "[combobox]: Lisbon" in await browser("snapshot", "-i")
