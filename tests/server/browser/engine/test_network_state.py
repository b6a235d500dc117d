"""What one session learns about a host, another does not know."""

import base64
import hashlib
import shlex
import socket
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from playwright.async_api import Error

from skillcell_server.browser.engine import Engine, find_browser
from tests.support.certificates import self_signed
from tests.support.engine import engine_options
from tests.support.remote import remote_engine
from tests.support.site import Response

HOST = "canary.test"  # Chromium keeps no HSTS for localhost.


@pytest.fixture
def lookups(monkeypatch):
    """The times that the server asked for HOST, which is on loopback."""
    asked, resolve = [], socket.getaddrinfo

    def with_host(name, *rest, **named):
        if name == HOST:
            asked.append(name)
        return resolve("127.0.0.1" if name == HOST else name, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", with_host)
    return asked


@pytest.fixture
def certificate(tmp_path):
    return self_signed(tmp_path, HOST)


@pytest.fixture(params=["local", "remote"])
async def trusting_engine(request, tmp_path, certificate):
    """A browser ignores HSTS from a site whose certificate it does not trust."""
    key = x509.load_pem_x509_certificate(certificate[0].read_bytes()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    flag = f"--ignore-certificate-errors-spki-list={base64.b64encode(digest).decode()}"
    browser = tmp_path / "chromium"
    browser.write_text(f'#!/bin/sh\nexec {shlex.quote(find_browser(None))} {flag} "$@"\n')
    browser.chmod(0o700)
    if request.param == "remote":
        async with remote_engine(tmp_path, "--chromium", str(browser)) as remote:
            yield remote
    else:
        local = Engine(engine_options(tmp_path, browser=str(browser)))
        yield local
        await local.aclose()


@pytest.mark.slow
async def test_hsts_stays_in_its_session(trusting_engine, lease, make_site, certificate, lookups):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate)
    strict = Response("canary", headers={"Strict-Transport-Security": "max-age=600"})
    site = make_site({"/": strict, "/probe": "canary"}, name=HOST, tls=tls)
    owner, other = [await lease(HOST, on=trusting_engine) for _ in range(2)]
    await owner.page.goto(site.url())

    # The port speaks only TLS, so only a browser that upgrades the address gets the page.
    plain = f"http://{HOST}:{site.port}/probe"
    assert (await owner.page.goto(plain)).url == site.url("/probe")
    with pytest.raises(Error, match=r"ERR_(EMPTY_RESPONSE|CONNECTION_|INVALID_HTTP)"):
        await other.page.goto(plain)


async def test_no_session_uses_a_look_up_or_a_connection_of_another(make_site, visit, lookups):
    # A full browser would ask for an icon, and the fetch would then need a second connection.
    site = make_site({"/": '<link rel="icon" href="data:,">'}, name=HOST)
    owner = await visit(site)

    async def look_ups_of_a_fetch():
        lookups.clear()
        await owner.page.evaluate("fetch('/').then(answer => answer.text())")
        return len(lookups)

    # The control: its own connections are used again, once the page's load has let go of them.
    assert [await look_ups_of_a_fetch() for _ in range(3)][-1] == 0
    await visit(site)
    assert lookups


async def test_no_session_gets_a_service_worker(make_site, visit):
    worker = "onfetch = event => event.respondWith(new Response('canary')); self.postMessage?.('ran')"
    site = make_site({"/": "plain", "/sw.js": Response(worker, headers={"Content-Type": "text/javascript"})})
    owner = await visit(site)
    registering = "navigator.serviceWorker.register('/sw.js').then(() => 'registered', () => 'refused')"
    assert await owner.page.evaluate(registering) == "refused"
    assert not site.hits("/sw.js")
    # The control: the same script loads as any other worker.
    assert await owner.page.evaluate("new Promise(ran => new Worker('/sw.js').onmessage = e => ran(e.data))")

    other = await visit(site)
    assert await other("text") == "plain"
    assert await other.page.evaluate("navigator.serviceWorker.getRegistrations()") == []
