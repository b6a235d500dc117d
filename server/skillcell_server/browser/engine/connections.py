"""One session's HTTP connections. No other session ever uses them."""

import asyncio
import socket
from types import SimpleNamespace
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from skillcell.company_network import UpstreamProxy
from skillcell.errors import SkillcellError
from skillcell.hosts import join_host
from skillcell_server.browser.network.connection_errors import (
    cause_of,
    proxy_failed,
    proxy_refused,
    unknown_authority,
)
from skillcell_server.browser.network.egress import Egress, family_of
from skillcell_server.policy.addresses import Address
from skillcell_server.policy.upstream import is_proxys_answer

_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=12, sock_read=30)
_MAX_HEADER_BYTES = 64 * 1024
_UNKNOWN_ISSUER = (2, 18, 19, 20, 21)  # OpenSSL's codes for a chain that ends in no trusted root.


class _CheckedAddresses(AbstractResolver):
    """Looks nothing up. It knows one host, with the addresses that `Egress` has just allowed for it."""

    def __init__(self) -> None:
        self.allowed: dict[tuple[str, int], list[Address]] = {}

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host, host=str(address), port=port, family=family_of(address), proto=0, flags=0
            )
            for address in self.allowed[host.rstrip("."), port]
        ]

    async def close(self) -> None:
        """There is nothing to close."""


class Connections:
    """For one request at a time. Pass an `asyncio.Event` as `trace_request_ctx`: it is set as it leaves."""

    def __init__(self, egress: Egress) -> None:
        self._egress = egress
        self._resolver = _CheckedAddresses()
        self._clients: dict[bool, aiohttp.ClientSession] = {}
        self._closing: list[asyncio.Task[None]] = []

    async def client_for(self, url: URL, *, is_write: bool) -> aiohttp.ClientSession:
        """Raises unless the address rule allows the URL's host, even if a connection to it is open."""
        name, port = url.raw_host or "", url.port or 0
        if proxy := self._upstream_for(url):
            await self._egress.require_allowed_upstream(name, port)
            addresses = await self._egress.upstream_addresses(proxy, join_host(name, port))
            self._resolver.allowed = {(proxy.host, proxy.port): addresses}
        else:
            addresses = await self._egress.allowed_addresses(name, port)
            self._resolver.allowed = {(name.rstrip("."), port): addresses}
        if is_write not in self._clients:
            self._clients[is_write] = self._new_client(is_write=is_write)
        return self._clients[is_write]

    def route(self, url: URL, headers: dict[str, str]) -> dict[str, Any]:
        """A request's arguments. aiohttp's errors quote the proxy's URL, so that has no password."""
        if not (proxy := self._upstream_for(url)):
            return {"headers": headers}
        if url.scheme == "https":
            return {"headers": headers, "proxy": f"http://{proxy}", "proxy_headers": proxy.headers}
        return {"headers": headers | proxy.headers, "proxy": f"http://{proxy}"}

    def check_answer(self, url: URL, answer: aiohttp.ClientResponse) -> None:
        proxy = self._upstream_for(url) if url.scheme == "http" else None
        if proxy and is_proxys_answer(answer.status, answer.headers.items()):
            raise proxy_refused(proxy, _target(url), answer.status, answer.method)

    def without_password(self, url: URL, status: int, body: bytes) -> bytes:
        proxy = self._upstream_for(url)
        return proxy.masked(body) if proxy and status >= 400 and url.scheme == "http" else body

    def failure_before_sending(self, url: URL, error: Exception) -> SkillcellError | None:
        """The error, if it is the proxy's or an unknown authority's."""
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            if getattr(error.certificate_error, "verify_code", 0) in _UNKNOWN_ISSUER:
                return unknown_authority(_target(url), by_chromium=False)
        elif proxy := self._upstream_for(url):
            if isinstance(error, aiohttp.ClientHttpProxyError):
                return proxy_refused(proxy, _target(url), error.status)
            if isinstance(error, aiohttp.ClientProxyConnectionError):
                return proxy_failed(proxy, _target(url), f"does not answer: {cause_of(error.os_error)}")
        return None

    def _upstream_for(self, url: URL) -> UpstreamProxy | None:
        return self._egress.upstream_for(url.raw_host or "", url.port or 0)

    def close(self) -> None:
        self._closing += [asyncio.create_task(client.close()) for client in self._clients.values()]
        self._clients.clear()

    def _new_client(self, *, is_write: bool) -> aiohttp.ClientSession:
        """A site may close an idle connection just as a request leaves on it.

        A read is then sent again. A write must not be, so each gets a new connection.
        """
        trace = aiohttp.TraceConfig()
        trace.on_request_headers_sent.append(_note_leaving)
        client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                resolver=self._resolver,
                use_dns_cache=False,
                force_close=is_write,
                ssl=self._egress.tls or True,
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=_TIMEOUT,
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            skip_auto_headers=["content-type"],
            trace_configs=[trace],
        )
        # aiohttp has no option for this, and would send a PUT or a DELETE again if the site hung up.
        client._retry_connection = not is_write
        return client


def _target(url: URL) -> str:
    return join_host(url.raw_host or "", url.port)


async def _note_leaving(_client: object, trace: SimpleNamespace, _sent: object) -> None:
    trace.trace_request_ctx.set()
