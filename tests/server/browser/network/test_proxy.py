"""Every connection goes through the proxy, which decides by address."""

import asyncio
import io
import socket
import ssl
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.async_api import Error, async_playwright

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host
from skillcell_server.browser.network.egress import Egress
from skillcell_server.browser.network.socks import read_target
from skillcell_server.policy.addresses import AddressRule
from tests.support.certificates import self_signed
from tests.support.engine import until

CALL = """async port => {
    const call = new RTCPeerConnection({iceServers: [{urls: `stun:127.0.0.1:${port}`}]});
    window.call = call;
    call.createDataChannel("out");
    await call.setLocalDescription();
}"""


async def refusal_of(guarded, url):
    with pytest.raises(Error):
        await guarded.page.goto(url)
    return guarded.take_refusal()


async def test_unlisted_addresses_and_our_own_listeners_get_no_request(make_engine, lease, make_site):
    listed, unlisted, ours = (make_site({"/": "hello"}) for _ in range(3))
    listed.pages["/"] = f"<img src={unlisted.url()}><iframe src={ours.url()}></iframe>"
    allowed = [f"127.0.0.1:{listed.port}", f"127.0.0.1:{ours.port}"]
    engine = make_engine(allow_private=allowed, own_ports=lambda: [ours.port], warm_contexts=0)
    guarded = await lease(on=engine)

    await guarded.page.goto(listed.url())
    assert guarded.take_refusal() is None
    assert sorted(guarded.warned) == [
        "a sub-resource was blocked: 127.0.0.1 is not a public address",
        f"a sub-resource was blocked: 127.0.0.1:{ours.port} is skillcell's own listener, "
        "which its browser may never reach",
    ]
    for site, cause in ((unlisted, "not a public address"), (ours, "own listener")):
        for name in ("127.0.0.1", "app.localhost", "[::ffff:127.0.0.1]", "2130706433"):
            url = f"http://{name}:{site.port}/"
            refusal = await refusal_of(guarded, url)
            assert (refusal.reason, cause in refusal.message) == (Reason.ADDRESS_NOT_ALLOWED, True), url
            with pytest.raises(SkillcellError, match=cause):
                await guarded.fetch(url, 100)
    [(_, proxy_port)] = engine._egress.own_endpoints
    assert "own listener" in (await refusal_of(guarded, f"http://localhost:{proxy_port}/")).message
    assert (len(listed.hits("/")), unlisted.requests, ours.requests) == (1, [], [])


async def test_a_site_that_is_down_is_named(lease):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{taken.getsockname()[1]}/"
        refusal = await refusal_of(await lease(), url)
    assert refusal.reason is Reason.SITE_UNREACHABLE
    assert refusal.message == f"{urlsplit(url).netloc} cannot be reached: Connection refused"


async def test_a_live_run_checks_certificates(lease, make_site, tmp_path):
    site, tls = make_site({"/": "hello"}, name="shop.localhost"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*self_signed(tmp_path, site.host))
    site._server.socket = tls.wrap_socket(site._server.socket, server_side=True)
    guarded, url = await lease(site.host), f"https://{site.host}:{site.port}/"
    with pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"):
        await guarded.page.goto(url)
    with pytest.raises(SkillcellError, match="unknown authority"):
        await guarded.fetch(url, 100)
    assert site.requests == []


async def test_a_name_is_resolved_once_and_only_its_allowed_addresses_are_used(monkeypatch, make_site):
    site, lookups = make_site(), []

    def rebinding(name, *_):
        lookups.append(name)
        addresses = ["127.0.0.2", "127.0.0.1"] if len(lookups) == 1 else ["127.0.0.2"]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, 0)) for address in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", rebinding)
    egress = Egress(AddressRule(["127.0.0.1"]), tuple)
    with await egress.connect("rebind.test", site.port) as connection:
        assert (connection.getpeername()[0], lookups) == ("127.0.0.1", ["rebind.test"])
    with pytest.raises(SkillcellError, match=r"resolves to 127\.0\.0\.2, which is not a public"):
        await egress.connect("rebind.test", site.port)
    egress.close()


async def test_a_released_context_is_cut_off_before_it_closes(lease, make_site, monkeypatch):
    site = make_site({"/": "hello"})
    guarded, may_close = await lease(site.host), asyncio.Event()
    close = guarded.context.close

    async def close_late():
        await may_close.wait()
        await close()

    monkeypatch.setattr(guarded.context, "close", close_late)
    await guarded.page.goto(site.url())
    guarded.release()
    try:
        assert await guarded.page.evaluate("fetch('/late').then(() => 'sent', () => 'cut')") == "cut"
    finally:
        may_close.set()
    await until(guarded.page.is_closed)
    assert site.hits("/late") == []


async def test_webrtc_sends_no_datagram(engine, lease, make_site):
    site = make_site({"/": "hello"})
    with socket.socket(type=socket.SOCK_DGRAM) as canary:
        canary.bind(("127.0.0.1", 0))
        canary.setblocking(False)
        guarded = await lease(site.host)
        await guarded.page.goto(site.url())
        await guarded.page.evaluate(CALL, canary.getsockname()[1])
        await guarded.page.wait_for_function("call.iceGatheringState == 'complete'")
        with pytest.raises(BlockingIOError):
            canary.recv(100)

        async with async_playwright() as playwright, asyncio.timeout(60):
            unguarded = await playwright.chromium.launch(executable_path=engine.options.browser)
            page = await unguarded.new_page()
            await page.goto(site.url())
            await page.evaluate(CALL, canary.getsockname()[1])
            assert await asyncio.get_running_loop().sock_recv(canary, 100)


@given(st.binary(max_size=40), st.sampled_from([b"", b"\5\1\0\5\1\0", b"\5\1\0\5\1\0\3\4"]))
def test_any_bytes_give_a_well_spelt_target_or_a_refusal(tail, head):
    stream = io.BytesIO(head + tail)

    async def receive(count):
        if len(data := stream.read(count)) < count:
            raise ValueError("hung up")
        return data

    async def send(_):
        pass

    with pytest.raises((StopIteration, ValueError)) as ended:
        read_target(receive, send).send(None)
    if ended.type is StopIteration:
        name, port = ended.value.value
        assert normalize_host(name).strip("[]") == name
        assert 0 < port < 65536
