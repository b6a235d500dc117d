"""Recording a context, and replaying it with no network."""

import itertools
import json
from dataclasses import replace

import pytest
from playwright.async_api import Error

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import parse_har
from tests.support.engine import until
from tests.support.har import entry, har
from tests.support.site import Response, redirect


def unchanged(text):
    return text


@pytest.fixture
def site(make_site):
    visits = itertools.count(1)
    pages = {
        "/count": lambda _: f"visit {next(visits)}",
        "/old": redirect("/hop"),
        "/hop": "<script>location = '/app'</script>",
        "/app": "<script>fetch('/api').then(r => r.text()).then(t => location = '/end?got=' + t)</script>",
        "/api": "forty-two",
        "/end": lambda request: (
            f"<h1>{request.query['got']}</h1><img src=/dot><a target=_blank href=/tab>t</a>"
        ),
        "/dot": Response(b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\1D\0;"),
        "/tab": "second tab",
        "/latin": Response(
            "<form action=/find><input name=q value=ação></form>".encode("latin-1"),
            headers={"Content-Type": "text/html; charset=iso-8859-1"},
        ),
        "/find": "<form method=post action=/echo><input name=q><button>go</button></form>",
        "/echo": lambda request: f"you sent {request.form['q']}",
        "/gone": Response("no more", 410),
        "/file": Response(bytes(range(256)), headers={"Content-Type": "application/octet-stream"}),
        "/get": redirect("/file"),
    }
    pages["/dot"].headers = {"Content-Type": "image/gif"}
    return make_site(pages, name="shop.localhost")


async def send_form(page, url, text):
    await page.goto(url)
    await page.fill("input", text)
    await page.click("button")
    await page.wait_for_load_state()
    return await page.inner_text("body")


async def tour(guarded, site, searches):
    page, seen = guarded.page, {}
    for visit in range(3):
        await page.goto(site.url("/count"))
        seen[visit] = await page.inner_text("body")
    await page.goto(site.url("/old"), wait_until="commit")
    await page.wait_for_url("**/end?*")
    seen["end"] = (
        page.url,
        await page.inner_text("h1"),
        await page.evaluate("document.images[0].naturalWidth"),
    )
    async with page.expect_popup() as opening:
        await page.click("a")
    seen["tab"] = await (await opening.value).inner_text("body")
    await page.goto(site.url("/latin"))
    async with page.expect_navigation():
        await page.press("input", "Enter")
    seen["latin"] = search = page.url
    for text in searches:
        seen[text] = await send_form(page, search, text)
    seen["gone"] = (await page.goto(site.url("/gone"))).status
    file = await guarded.fetch(site.url("/get"), 1000)
    seen["file"] = replace(file, headers=sorted(file.headers))
    return seen


@pytest.mark.slow
async def test_a_replay_repeats_the_recording_with_no_network(lease, site):
    live = await lease(site.host, record=True)
    seen = await tour(live, site, ["one", "two"])
    recording = parse_har(await live.recording(unchanged), "tour.har")
    assert [seen[0], seen[2], seen["two"], seen["gone"]] == ["visit 1", "visit 3", "you sent two", 410]
    assert seen["end"][1:] == ("forty-two", 1)
    assert seen["latin"].endswith("q=a%E7%E3o")

    site.requests.clear()
    replay = await lease(site.host, replay=recording)
    assert await tour(replay, site, ["two", "one"]) == seen
    await replay.page.goto(site.url("/count"))
    assert await replay.page.inner_text("body") == "visit 3"
    assert (site.requests, replay.take_refusal(), live.warned, replay.warned) == ([], None, [], [])

    await send_form(replay.page, seen["latin"], "three")
    assert "with that body" in (await until(replay.take_refusal)).message


async def test_files_that_a_page_saves_are_replayed(lease, site):
    site.pages["/report"] = lambda request: Response(
        f"rows of {request.method}", headers={"Content-Disposition": "attachment; filename=report.csv"}
    )
    site.pages["/"] = """<a id=link href=/report>1</a><a id=saving download=bytes.bin href=/file>2</a>
        <form method=post action=/report><button id=form>3</button></form>
        <a id=moved download href=/get>4</a>"""

    async def save_all(guarded):
        await guarded.page.goto(site.url())
        names = []
        for way in ("#link", "#saving", "#form", "#moved"):
            async with guarded.page.expect_download() as starting:
                await guarded.page.click(way)
            names.append((await starting.value).suggested_filename)
        return names

    live = await lease(site.host, record=True)
    names = await save_all(live)
    recording = parse_har(await live.recording(unchanged), "files.har")
    site.requests.clear()
    replay = await lease(site.host, replay=recording)
    assert await save_all(replay) == names
    assert (await replay.fetch(site.url("/report"), 1000)).body == b"rows of GET"
    assert (await replay.fetch(site.url("/get"), 1000)).body == bytes(range(256))
    assert (replay.take_refusal(), replay.warned, site.requests) == (None, [], [])


async def test_a_missing_page_fails_and_a_missing_sub_resource_warns(lease, site):
    page = f"<p>kept</p><img src={site.url('/dot')}><iframe src=/frame></iframe>"
    moved = entry("https://shop.example/moved", status=302, headers={"Location": "/absent"})
    recording = parse_har(har(entry("https://shop.example/", page), moved), "shop.har")
    guarded = await lease("shop.example", replay=recording)
    await guarded.page.goto("https://shop.example/#top")
    assert guarded.take_refusal() is None
    assert sorted(guarded.warned) == [
        f"a sub-resource is missing: shop.har has no GET {url}"
        for url in (site.url("/dot"), "https://shop.example/frame")
    ]
    for path in ("/absent", "/moved", "/absent#part"):
        with pytest.raises(Error):
            await guarded.page.goto("https://shop.example" + path)
        refusal = guarded.take_refusal()
        assert refusal.reason is Reason.NOT_IN_RECORDING
        assert refusal.message == "shop.har has no GET https://shop.example/absent"
    with pytest.raises(SkillcellError, match="has no GET"):
        await guarded.fetch("https://shop.example/absent", 100)
    assert await guarded.page.inner_text("p") == "kept"
    assert site.requests == []


async def test_a_replay_obeys_the_page_rule_and_serves_other_sites_sub_resources(lease):
    call = "fetch('https://api.other.example/', {method: 'PUT'}).then(reply => reply.text())"
    cors = {"Access-Control-Allow-Origin": "*"}
    recording = parse_har(
        har(
            entry("https://shop.example/", "home"),
            entry("https://shop.example/out", status=302, headers={"Location": "https://other.example/"}),
            entry("https://other.example/", "forbidden"),
            entry("https://api.other.example/", "data", method="PUT", headers=cors),
        ),
        "shop.har",
    )
    guarded = await lease("shop.example", replay=recording)
    await guarded.page.goto("https://shop.example/")
    assert await guarded.page.evaluate(call) == "data"
    for url in ("https://other.example/", "https://shop.example/out"):
        with pytest.raises(Error):
            await guarded.page.goto(url)
        assert guarded.take_refusal().reason is Reason.SITE_NOT_ALLOWED
    assert await guarded.page.inner_text("body") == "home"


async def test_a_recording_holds_no_cookie_or_credential_and_still_replays(lease, make_site):
    session, token, password, secret = (
        "cookie-0123456789abcdef",
        "token-0123456789abcdef",
        "p&ss wörd",
        "s3cr3t",
    )
    script = f"""fetch('/token').then(r => r.json()).then(({{access_token}}) => fetch('/me?code={secret}',
        {{method: 'POST', headers: {{Authorization: 'Bearer ' + access_token}},
        body: JSON.stringify({{pwd: 'hunter' + 2}})}}))
        .then(r => r.text()).then(text => document.body.innerHTML = '<h1>' + text + '</h1>')"""
    site = make_site(
        {
            "/": "<form method=post action=/in><input name=user[password] type=password><button>go</button>",
            "/in": redirect("/home", **{"Set-Cookie": f"sid={session}; HttpOnly"}),
            "/home": f"<body><!-- {session} --><script>{script}</script>",
            "/token": Response(json.dumps({"access_token": token}), headers={"X-Auth-Token": token}),
            "/me": "welcome",
        }
    )
    live = await lease(site.host, record=True)
    await send_form(live.page, site.url(), password)
    assert await live.page.inner_text("h1") == "welcome"
    assert site.hits("/me")[0].headers["Authorization"] == f"Bearer {token}"
    recorded = await live.recording(lambda text: text.replace(secret, "[redacted]"))
    assert [word for word in (session, token, "p%26ss", secret, "hunter2") if word.encode() in recorded] == []

    replay = await lease(site.host, replay=parse_har(recorded, "in.har"))
    await send_form(replay.page, site.url(), "a placeholder")
    assert await replay.page.inner_text("h1") == "welcome"
