"""Pages stay on the allowed hosts: the forbidden server counts no request."""

import pytest
from playwright.async_api import Error

from skillcell.errors import Reason, SkillcellError
from tests.support.engine import until
from tests.support.site import Response, redirect

WAYS_OUT = {
    "link": "<a id=go href={away}>go</a>",
    "redirect": "<a id=go href=/bounce>go</a>",
    "form": "<form method=post action={away}><button id=go>go</button></form>",
    "form that is redirected": "<form method=post action=/bounce-post><button id=go>go</button></form>",
    "script": "<button id=go onclick=\"location='{away}'\">go</button>",
    "refresh": "<meta http-equiv=refresh content='0;url={away}'>",
    "new tab": "<a id=go target=_blank href={away}>go</a>",
    "pop-up": "<button id=go onclick=\"window.open('{away}')\">go</button>",
    "pop-up with no opener": "<button id=go onclick=\"window.open('/bounce', '', 'noopener')\">go</button>",
    "frame that moves the top": "<iframe srcdoc=\"<script>top.location='{away}'</script>\"></iframe>",
    "download": "<a id=go download href={away}>go</a>",
    "download that is redirected": "<a id=go download href=/bounce>go</a>",
}


@pytest.fixture
def other(make_site):
    return make_site({"/": "elsewhere", "/pixel": ""}, name="other.localhost")


@pytest.fixture
def home(make_site, other):
    pages = {"/": "home", "/bounce": redirect(other.url()), "/bounce-post": redirect(other.url(), 307)}
    return make_site(pages, name="home.localhost")


async def try_to_leave(guarded, home, other, way):
    home.pages["/start"] = WAYS_OUT[way].format(away=other.url())
    await guarded.page.goto(home.url("/start"), wait_until="commit")
    if "id=go" in WAYS_OUT[way]:
        await guarded.page.click("#go", no_wait_after=True)


async def test_no_way_out_reaches_another_site(lease, home, other):
    guarded = await lease(home.host)
    for way in WAYS_OUT:
        await try_to_leave(guarded, home, other, way)
        refusal = await until(guarded.take_refusal)
        assert refusal.reason is Reason.SITE_NOT_ALLOWED, way
        assert f"add other.localhost:{other.port} to `host`" in refusal.hint
        assert other.requests == [], way
        assert guarded.page.url == home.url("/start"), way


@pytest.mark.slow
async def test_each_way_out_works_once_its_host_is_allowed(lease, home, other):
    guarded = await lease(home.host, other.host)
    for way in WAYS_OUT:
        other.requests.clear()
        await try_to_leave(guarded, home, other, way)
        await until(lambda: other.hits("/"))
        if "pop-up" not in way and way != "new tab":
            await guarded.page.wait_for_url(other.url())
    assert guarded.take_refusal() is None


async def test_speculation_fetches_no_page_of_another_site(lease, home, other):
    rules = f'{{"prerender": [{{"urls": ["{other.url()}"]}}], "prefetch": [{{"urls": ["{other.url()}"]}}]}}'
    home.pages["/"] = f"<script type=speculationrules>{rules}</script><a href={other.url()}>go</a>"
    guarded = await lease(home.host)
    await guarded.page.goto(home.url(), wait_until="networkidle")
    await guarded.page.click("a", no_wait_after=True)
    await until(guarded.take_refusal)
    assert other.requests == []


async def test_a_service_worker_cannot_be_installed(lease, home):
    home.pages["/worker.js"] = Response("", headers={"Content-Type": "text/javascript"})
    guarded = await lease(home.host)
    await guarded.page.goto(home.url())
    with pytest.raises(Error, match="Failed to register"):
        await guarded.page.evaluate("navigator.serviceWorker.register('/worker.js')")
    assert home.hits("/worker.js") == []


async def test_local_files_cannot_be_opened(lease, tmp_path):
    (tmp_path / "canary.html").write_text("canary")
    guarded = await lease()
    with pytest.raises(Error):
        await guarded.page.goto((tmp_path / "canary.html").as_uri())
    assert "Only http and https" in guarded.take_refusal().message
    assert "canary" not in await guarded.page.content()


async def test_sub_resources_come_from_anywhere_unless_strict(lease, home, other):
    home.pages["/"] = f"<img src={other.url('/pixel')}><iframe src={other.url()}></iframe><img src=/bounce>"
    socket = f"""new Promise(done => new WebSocket('ws://{other.host}:{other.port}/socket').onerror = done)"""
    strict = await lease(home.host, strict=True)
    await strict.page.goto(home.url())
    await strict.page.evaluate(socket)
    assert other.requests == []
    assert strict.warned == [
        f"`network: strict` blocked other.localhost:{other.port}, which is not in `host`"
    ]

    usual = await lease(home.host)
    await usual.page.goto(home.url())
    await usual.page.evaluate(socket)
    assert sorted(request.path for request in other.requests) == ["/", "/", "/pixel", "/socket"]
    assert (strict.take_refusal(), usual.take_refusal(), usual.warned) == (None, None, [])


async def test_a_frame_cannot_download_from_another_site(lease, home, other):
    other.pages["/file"] = Response("data", headers={"Content-Disposition": "attachment"})
    home.pages["/"] = f"<iframe src={other.url('/file')}></iframe>"
    guarded = await lease(home.host)
    await guarded.page.goto(home.url(), wait_until="commit")
    assert (await until(guarded.take_refusal)).reason is Reason.SITE_NOT_ALLOWED


async def test_what_a_page_saves_by_itself_is_not_kept(engine, lease, home):
    home.pages["/file"] = Response("canary", headers={"Content-Disposition": "attachment"})
    guarded = await lease(home.host)
    before = set(engine.options.work_dir.glob("*/*"))
    async with guarded.page.expect_download() as starting:
        await guarded.page.evaluate("url => void (location = url)", home.url("/file"))
    await (await starting.value).failure()
    await until(lambda: set(engine.options.work_dir.glob("*/*")) <= before)
    assert len(home.hits("/file")) == 1


async def test_each_context_has_its_own_rules_and_cookies(lease, home, other):
    home.pages["/"] = Response("home", headers={"Set-Cookie": "who=first"})
    first, second = await lease(home.host), await lease(other.host)
    await first.page.goto(home.url())
    await second.page.goto(other.url())
    with pytest.raises(Error):
        await second.page.goto(home.url())
    assert first.take_refusal() is None
    assert second.take_refusal().reason is Reason.SITE_NOT_ALLOWED
    assert await second.context.cookies() == []
    assert len(home.hits("/")) == 1


async def test_fetch_sends_cookies_and_follows_allowed_redirects(lease, home):
    home.pages["/"] = Response("home", headers={"Set-Cookie": "who=me; HttpOnly"})
    home.pages["/get"] = redirect("/file", **{"Set-Cookie": "ticket=7; Path=/"})
    home.pages["/file"] = lambda request: Response(request.headers["Cookie"], 200, {"Content-Type": "a/b"})
    guarded = await lease(home.host)
    await guarded.page.goto(home.url())
    fetched = await guarded.fetch(home.url("/get"), 100)
    assert (fetched.status, fetched.content_type) == (200, "a/b")
    assert sorted(fetched.body.split(b"; ")) == [b"ticket=7", b"who=me"]


async def test_fetch_obeys_the_same_rules(lease, home, other):
    home.pages["/large"] = "x" * 101
    home.pages["/loop"] = redirect("/loop")
    guarded = await lease(home.host)
    for url, reason in [
        (other.url(), Reason.SITE_NOT_ALLOWED),
        (home.url("/bounce"), Reason.SITE_NOT_ALLOWED),
        (f"{other.origin}\\@{home.host}/", Reason.SITE_NOT_ALLOWED),
        ("about:blank", Reason.SITE_NOT_ALLOWED),
        (home.url("/large"), Reason.TOO_LARGE),
        (home.url("/loop"), Reason.SITE_UNREACHABLE),
    ]:
        with pytest.raises(SkillcellError) as caught:
            await guarded.fetch(url, 100)
        assert caught.value.reason is reason, url
    assert other.requests == []
