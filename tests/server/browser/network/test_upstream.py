"""Pages and `fetch`, through a real proxy and with a company's own authority."""

import base64
import socket
import ssl
from dataclasses import replace

import pytest
from playwright.async_api import Error

from benchmarks.ports import reserve_port
from skillcell.company_network import read_authorities, read_proxy
from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import Engine, NetworkRules
from skillcell_server.browser.engine.fetch import FetchRequest
from skillcell_server.policy.sites import Sites
from tests.support.certificates import self_signed
from tests.support.company import NAMES, PASSWORD, Authority, tinyproxy
from tests.support.engine import engine_options, until
from tests.support.remote import remote_engine
from tests.support.service import skill
from tests.support.site import Response, redirect

POST = "size => fetch('/save', {method: 'POST', body: 'x'.repeat(size)}).then(answer => answer.text())"
MARKED = {
    "/squid": Response("No", 403, {"X-Squid-Error": "ERR_ACCESS_DENIED 0"}),
    "/squid-200": Response("No", 200, {"X-Squid-Error": "ERR_ACCESS_DENIED 0"}),
    "/squid-302": redirect("/own", **{"X-Squid-Error": "403 Access Denied"}),
    "/marked": Response("No", 504, {"Proxy-Status": "gate; error=connection_timeout"}),
    "/sign-in": Response("No", 407),
    "/portal": Response("No", 511),
}


@pytest.fixture(params=["plain", "secure"])
def site(request, company):
    chosen = getattr(company, request.param)
    chosen.requests.clear()
    return chosen


@pytest.fixture(scope="module")
async def behind_proxy(company):
    """An engine that may reach 127.0.0.1. It goes there directly for `direct.localhost` alone."""
    engine = Engine(
        engine_options(
            company.folder / "engine",
            allow_private=["127.0.0.1", "listed.corp"],
            upstream_proxy=read_proxy(company.proxy.url, {"NO_PROXY": "direct.localhost"}),
            authorities=read_authorities(company.authority.path),
            warm_contexts=0,
        )
    )
    yield engine
    await engine.aclose()


@pytest.fixture(autouse=True)
def two_sided_dns(monkeypatch):
    """No name is really looked up."""
    known = {"private.example.com": ["127.0.0.2"], "mixed.example.com": ["127.0.0.1", "127.0.0.2"]}
    real = socket.getaddrinfo

    def resolve(name, *arguments, **options):
        if name in known:
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, 0)) for address in known[name]]
        if name in NAMES:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(name, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


def at(site, name, path="/"):
    return site.url(path).replace("127.0.0.1", name)


async def refusals(guarded, url):
    """Of a page, and of `fetch`."""
    with pytest.raises(Error):
        await guarded.page.goto(url)
    of_the_page = guarded.take_refusal()
    with pytest.raises(SkillcellError) as of_fetch:
        await guarded.fetch(url, 100)
    return of_the_page, of_fetch.value


async def test_a_name_that_only_the_proxy_resolves_is_reached(company, behind_proxy, lease, site):
    site.pages |= {"/": "hello", "/save": lambda request: str(len(request.body)), "/big": "y" * 2**21}
    guarded = await lease("shop.example.com", on=behind_proxy)
    await guarded.page.goto(at(site, "shop.example.com"))
    assert await guarded.page.inner_text("body") == "hello"
    for size in (0, 5, 3 * 2**20):
        assert await guarded.page.evaluate(POST, size) == str(size)
    assert await guarded.page.evaluate("fetch('/big').then(async one => (await one.text()).length)") == 2**21
    assert (await guarded.fetch(at(site, "shop.example.com"), 100)).body == b"hello"
    assert (len(site.hits("/")), len(site.hits("/save"))) == (2, 3)
    assert not [request for request in site.requests if "proxy-authorization" in request.headers]


@pytest.mark.parametrize("site", ["plain"], indirect=True)
async def test_the_site_and_address_rules_hold(company, behind_proxy, lease, site):
    site.pages |= {"/": "hello", "/away": redirect(at(site, "listed.corp"))}
    guarded = await lease(on=behind_proxy)
    for name, cause in {
        "127.0.0.2": "not a public address",
        "private.example.com": "not a public address",
        "mixed.example.com": "not a public address",
        "wiki.corp": "not a public name",
    }.items():
        for refusal in await refusals(guarded, at(site, name)):
            assert (refusal.reason, cause in refusal.message) == (Reason.ADDRESS_NOT_ALLOWED, True), name
        assert name not in " ".join(company.proxy.requests())

    confined = await lease("shop.example.com", on=behind_proxy, strict=True)
    for refusal in await refusals(confined, at(site, "shop.example.com", "/away")):
        assert refusal.reason is Reason.SITE_NOT_ALLOWED
    site.pages["/image"] = f"<img src={at(site, 'listed.corp')}>"
    await confined.page.goto(at(site, "shop.example.com", "/image"))
    assert "`network: strict` blocked listed.corp" in confined.warned[0]
    assert site.hits("/") == []
    await guarded.page.goto(at(site, "listed.corp"))
    assert len(site.hits("/")) == 1


async def test_without_a_browser_reads_and_writes_go_through_unless_exempt(company, behind_proxy, site):
    async def allow(_):
        return lambda *_: None

    site.pages["/plain"] = lambda request: request.body or "read"
    plain = behind_proxy.without_browser(NetworkRules(Sites.anywhere()), print)
    url = at(site, "shop.example.com", "/plain")
    assert (await plain.send(FetchRequest(url, "POST", body=b"written"), 100, allow)).body == b"written"
    assert (await plain.fetch(url, 100)).body == b"read"
    assert (await plain.fetch(at(company.plain, "direct.localhost", "/none"), 100)).status == 404
    assert "direct.localhost" not in " ".join(company.proxy.requests())
    plain.release()


@pytest.mark.slow
async def test_a_proxys_own_page_is_an_error_and_a_sites_is_not(company, behind_proxy, lease):
    """tinyproxy answers for the port that is closed. The site stands in for the other proxies."""
    site, closed = company.plain, f"http://127.0.0.1:{reserve_port()}/"
    site.pages |= MARKED | {
        "/own": Response(f"<img src={closed}>", 403, {"Proxy-Status": "gate; received-status=403"}),
    }
    guarded = await lease(on=behind_proxy)
    assert (await guarded.page.goto(site.url("/own"))).status == 403
    assert (await guarded.fetch(site.url("/own"), 100)).status == 403
    assert "a sub-resource was blocked" in guarded.warned[0]
    for url in (closed, *map(site.url, MARKED)):
        for refusal in await refusals(await lease(on=behind_proxy), url):
            assert f"the proxy at 127.0.0.1:{company.proxy.port}" in refusal.message


@pytest.mark.parametrize("site", ["plain"], indirect=True)
async def test_a_proxys_page_for_a_write_is_an_error_and_the_write_goes_once(behind_proxy, lease, site):
    async def allow(_):
        return lambda *_: None

    # Chromium repeats a request only on a connection that had been idle, as a spare one has.
    form = "<link rel=preconnect href=/><form method=post action=/marked><button>Go</button></form>"
    site.pages |= MARKED | {"/form": form}
    guarded = await lease(on=behind_proxy)
    await guarded.page.goto(site.url("/form"))
    with pytest.raises(Error, match="Failed to fetch"):
        await guarded.page.evaluate("fetch('/marked', {method: 'POST'})")
    assert "may have reached the site" in guarded.warned[0]
    async with guarded.page.expect_event("requestfailed"):
        await guarded.page.click("button")
    assert "may have reached the site" in guarded.take_refusal().message
    with pytest.raises(SkillcellError, match="may have reached the site"):
        await guarded.send(FetchRequest(site.url("/marked"), "POST"), 100, allow)
    assert len(site.hits("/marked")) == 3


@pytest.mark.slow
def test_no_run_returns_a_marked_page_as_data(company, make_service):
    site = company.plain
    site.pages |= MARKED | {
        f"/to{path}": f"<form method=post action={path}><button>Go</button></form>" for path in MARKED
    }
    site.pages |= {"/real": "Yes", "/to/real": "<form method=post action=/real><button>Go</button></form>"}
    service = make_service(upstream_proxy=company.proxy.url)
    ways = [
        'do("goto", site + path); read = do("text")',
        'do("goto", site + "/to" + path); do("click", "button"); read = do("text")',
        'read = json.loads(do("fetch", site + path, "--method", "POST"))["body"]',
    ]
    for way in ways:
        script = f'site, path = "{site.origin}", ARGS["path"]\n{way}\nprint(json.dumps(read))'
        ref = skill(script, front="access: write\nwrites: [POST /*]")
        assert service.run(ref, args=["path=/real"]).json == "Yes"
        for path in ("/marked", "/sign-in", "/squid-200"):
            ran = service.run(ref, args=[f"path={path}"])
            assert ran.result.exit_code and not ran.result.output, (way, path)
            assert "the proxy at" in ran.stderr, (way, path)


async def test_an_error_page_that_quotes_the_request_shows_no_password(company, behind_proxy, lease):
    """tinyproxy's own pages quote no header, so the site stands in for a proxy whose pages do."""
    sent = base64.b64encode(f"ada:{PASSWORD}".encode()).decode().rstrip("=")
    company.plain.pages["/error"] = Response(f"{' ' * 100_000}Basic {sent} was refused", 503)
    guarded, url = await lease(on=behind_proxy), company.plain.url("/error")
    for answer in (await (await guarded.page.goto(url)).body(), (await guarded.fetch(url, 10**6)).body):
        assert answer.split() == [b"Basic", b"*" * len(sent), b"was", b"refused"]


@pytest.mark.slow
async def test_each_fault_of_the_proxy_is_named_without_its_password(company, lease, make_site, tmp_path):
    right = read_proxy(company.proxy.url, {})
    other_port = make_site(tls=company.authority.serving("127.0.0.1"))
    down = replace(right, port=reserve_port())
    both = [company.plain, company.secure]
    for proxy, sites, cause in [
        (replace(right, credentials=f"ada:{PASSWORD}x".encode()), both, "refused the user name"),
        (replace(right, credentials=b""), both, "wants a user name and password (407)"),
        (right, [other_port], "refused it (403)"),
        (down, both, "does not answer: Connection refused"),
    ]:
        engine = Engine(engine_options(tmp_path, upstream_proxy=proxy, warm_contexts=0))
        try:
            guarded = await lease(on=engine)
            for site in sites:
                for refusal in await refusals(guarded, site.url("/never")):
                    assert f"the proxy at 127.0.0.1:{proxy.port} {cause}" in refusal.message
                    assert PASSWORD not in refusal.message + refusal.hint
                assert site.hits("/never") == []
        finally:
            await engine.aclose()


@pytest.mark.slow
async def test_certificate_checks_stay_on(company, lease, make_site, tmp_path):
    ours, forger, name = company.authority, Authority(tmp_path), "shop.localhost"
    alone = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    alone.load_cert_chain(*(own_certificate := self_signed(tmp_path, name)))
    trusted = [*read_authorities(ours.path), *read_authorities(own_certificate[0])]
    (tmp_path / "both.pem").write_text("".join(trusted))
    async with remote_engine(tmp_path, "--extra-ca", tmp_path / "both.pem", authorities=trusted) as engine:
        guarded = await lease(on=engine)
        for tls, unknown in [
            (Authority(tmp_path, "stranger").serving(name), True),
            (forger.serving(name, claiming=ours), None),
            (ours.serving("other.localhost"), False),
            (ours.serving(name, days=-1), False),
        ]:
            site = make_site({"/": "hello"}, name=name, tls=tls)
            guarded = await lease(on=engine)
            errors = await refusals(guarded, site.url())
            if unknown is not None:
                assert [bool(one) and "SKILLCELL_EXTRA_CA" in one.hint for one in errors] == [unknown] * 2
            assert site.requests == []
        for tls in (ours.serving(name), alone):
            site, guarded = make_site({"/": "hello"}, name=name, tls=tls), await lease(on=engine)
            await guarded.page.goto(site.url())
            await guarded.fetch(site.url(), 100)
            assert len(site.hits("/")) == 2


@pytest.mark.slow
async def test_a_plain_websocket_gets_a_tunnel(lease, make_site, tmp_path):
    site = make_site({"/": "hello", "/socket": Response(status=400)})
    with tinyproxy(tmp_path, connect_ports=[site.port]) as proxy:
        engine = Engine(engine_options(tmp_path, upstream_proxy=read_proxy(proxy.url, {}), warm_contexts=0))
        try:
            page = (await lease(on=engine)).page
            await page.goto(site.url())
            await page.evaluate("void new WebSocket(`ws://${location.host}/socket`)")
            (handshake,) = await until(lambda: site.hits("/socket"))
        finally:
            await engine.aclose()
        assert handshake.headers["upgrade"] == "websocket"
        assert f"CONNECT 127.0.0.1:{site.port}" in proxy.requests()


@pytest.mark.slow
def test_a_run_uses_the_settings_and_leaves_the_password_nowhere(company, make_service, make_site, tmp_path):
    """The locale is another of the settings that every request shows."""
    stranger = make_site(
        name="direct.localhost", tls=Authority(tmp_path, "stranger").serving("direct.localhost")
    )
    page = f"<img src={stranger.url('/logo')}><a href={stranger.url()}>on</a>"
    company.plain.pages["/run"] = page + "<script>document.write((1234.5).toLocaleString())</script>"
    company.secure.pages["/data"] = "data"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NO_PROXY", "direct.localhost")
        service = make_service(
            upstream_proxy=company.proxy.url, extra_ca=company.authority.path, browser_locale="pt-BR"
        )
    script = f"""
        do("goto", "{company.plain.url("/run")}")
        said = [do("text"), do("fetch", "{company.secure.url("/data")}"), call("click", "a")[1]]
        said += [call("goto", "{stranger.url()}")[1], do("goto", "{company.plain.url("/run")}")]
        print(json.dumps(said))
    """
    ran = service.run(skill(script, host="[127.0.0.1, direct.localhost]"))
    text, fetched, clicked, opened, _ = ran.json
    assert "1.234,5" in text and "data" in fetched
    assert "SKILLCELL_EXTRA_CA" in clicked and "SKILLCELL_EXTRA_CA" in opened
    assert "a sub-resource is missing" in str(ran.events)
    for request in (company.plain.hits("/run")[0], company.secure.hits("/data")[0]):
        assert request.headers["accept-language"].startswith("pt-BR")
    assert f"GET {company.plain.url('/run')}" in company.proxy.requests()
    kept = b"".join(path.read_bytes() for path in service.home.rglob("*") if path.is_file())
    for secret in (PASSWORD.encode(), base64.b64encode(f"ada:{PASSWORD}".encode())):
        assert secret not in kept + str(ran.events).encode()
