import socket
from types import SimpleNamespace

import pytest

from skillcell.company_network import read_authorities, read_proxy
from skillcell_server.browser.engine import Engine
from tests.support.company import Authority, tinyproxy
from tests.support.engine import engine_options
from tests.support.site import Site

# Only the proxy resolves the first two. The others resolve on both sides, for us as `two_sided_dns` says.
NAMES = ["shop.example.com", "wiki.corp", "private.example.com", "mixed.example.com", "listed.corp"]


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    """As Squid does by default, its proxy tunnels only to the site that has TLS."""
    folder = tmp_path_factory.mktemp("company")
    authority = Authority(folder)
    with (
        Site() as plain,
        Site(tls=authority.serving("127.0.0.1", *NAMES)) as secure,
        tinyproxy(folder, connect_ports=[secure.port], hosts=NAMES) as proxy,
    ):
        yield SimpleNamespace(authority=authority, plain=plain, secure=secure, proxy=proxy, folder=folder)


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
