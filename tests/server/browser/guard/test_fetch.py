"""The `fetch` command."""

import base64

import pytest

from skillcell.errors import Reason
from skillcell_server.browser.engine import parse_har
from skillcell_server.policy.fates import Fate
from skillcell_server.policy.scopes import Scope
from tests.support.site import Response, redirect

UNGUARDED = {"guarded": False}


@pytest.fixture
def other(make_site):
    return make_site({"/": "elsewhere"}, name="other.localhost")


@pytest.fixture
def site(make_site, other):
    def hang_up(_request):
        raise ConnectionError

    pages = {
        "/": Response("<input type=password>", headers={"Set-Cookie": "id=7; HttpOnly"}),
        "/echo": lambda request: Response(
            request.body, headers={"Set-Cookie": "more=1", "X-Twice": ["a", "b"]}
        ),
        "/latin": Response(b"caf\xe9", headers={"Content-Type": "text/plain; charset=latin-1"}),
        "/bytes": Response(b"\xff\x00", headers={"Content-Type": "image/png"}),
        "/keeps": redirect("/echo", 307),
        "/turns": redirect("/echo", 303),
        "/away": redirect(other.url()),
        "/hangs-up": hang_up,
    }
    return make_site(pages, name="home.localhost")


async def test_a_read_has_the_sessions_cookies_and_shows_none(open_guarded, site, other):
    browser = await open_guarded(site, scopes=frozenset({Scope.READ}), max_reply_bytes=2000)
    reply = await browser.json("fetch", site.url("/turns"), "--header", "A: 1", "--header", "B:2")
    assert (reply["status"], reply["url"], reply["headers"]["x-twice"]) == (200, site.url("/echo"), "a, b")
    assert "set-cookie" not in reply["headers"]
    assert [site.hits("/echo")[0].headers[name] for name in ("Cookie", "A", "B")] == ["id=7", "1", "2"]
    assert (await browser.json("fetch", site.url("/latin")))["body"] == "café"
    binary = await browser.json("fetch", site.url("/bytes"))
    assert (base64.b64decode(binary["body"]), binary["encoding"]) == (b"\xff\x00", "base64")
    assert (await browser.json("fetch", site.url("/missing")))["status"] == 404

    site.requests.clear()
    site.pages["/large"] = "x" * 3000
    echo = site.url("/echo")
    refused = {
        (site.url("/large"),): Reason.TOO_LARGE,
        (other.url(),): Reason.SITE_NOT_ALLOWED,
        (site.url("/away"),): Reason.SITE_NOT_ALLOWED,
        (echo, "--body", "a"): Reason.COMMAND_NOT_ALLOWED,
        (echo + "?_method=DELETE",): Reason.COMMAND_NOT_ALLOWED,
        (echo, "--header", "X-HTTP-Method-Override:PUT"): Reason.COMMAND_NOT_ALLOWED,
        (echo, "--method", "TRACE"): Reason.BAD_USAGE,
        (echo, "--method", "GET", "--body", "a"): Reason.BAD_USAGE,
        (echo, "--header", "A:1\r\nHost: x"): Reason.BAD_USAGE,
    }
    for name in (
        "Host",
        "cookie",
        "Content-Length",
        "Transfer_Encoding",
        "X-Forwarded-For",
        "X-Original-URL",
    ):
        refused[echo, "--header", f"{name}:1"] = Reason.BAD_USAGE
    assert {args: (await browser.error("fetch", *args)).reason for args in refused} == refused
    assert site.hits("/echo") == other.requests == []


async def test_a_write_is_judged_even_in_an_unguarded_session(open_guarded, site):
    browser = await open_guarded(site, guard=UNGUARDED)
    await browser("fill", "input", "hunter2-hunter2")
    write = ("fetch", site.url("/echo"), "--body", '{"a": "hunter2-hunter2"}')
    assert (await browser.error(*write)).reason is Reason.APPROVAL_DENIED
    assert site.hits("/echo") == []
    browser.answer = "approved"
    assert "hunter2" not in await browser(*write)
    (request,) = site.hits("/echo")
    assert (request.method, request.headers["Content-Type"]) == ("POST", "application/json")
    assert request.body == browser.held[-1].body
    assert "hunter2" not in str(browser.audited)


async def test_each_hop_is_judged_and_no_write_is_sent_twice(open_guarded, site, other):
    browser = await open_guarded(site, other, writes=["POST /keeps", "POST /turns", "PUT /hangs-up"])
    await browser.error("fetch", site.url("/keeps"), "--body", "a=1")
    assert (browser.fates("/keeps"), browser.fates("/echo")) == ([Fate.DECLARED], [Fate.DENIED])
    await browser("fetch", site.url("/turns"), "--body", "a=1")
    assert [(request.method, request.body) for request in site.hits("/echo")] == [("GET", b"")]
    error = await browser.error("fetch", site.url("/hangs-up"), "--method", "put")
    assert (error.reason, len(site.hits("/hangs-up"))) == (Reason.SITE_UNREACHABLE, 1)
    await browser("fetch", site.url("/away"), "--header", "Authorization: Bearer 1")
    assert "Authorization" not in other.requests[0].headers


async def test_a_replay_answers_by_the_body_and_asks_nobody(open_guarded, site):
    live = await open_guarded(site, writes=["POST /echo"], network={"record": True})
    for body in ("a=1", "a=2"):
        await live("fetch", site.url("/echo"), "--body", body)
    recording = parse_har(await live.session.recording(), "replay.har")
    site.requests.clear()
    replay = await open_guarded(site, network={"replay": recording})
    assert (await replay.json("fetch", site.url("/echo"), "--body", "a=2"))["body"] == "a=2"
    assert (await replay.error("fetch", site.url("/echo"), "--body", "a=3")).reason is Reason.NOT_IN_RECORDING
    assert (replay.held, site.requests, replay.fates("/echo")[0]) == ([], [], Fate.REPLAYED)
