"""The web server that stands in for every site during a replay.

It sits behind the proxy, so redirects, pop-ups, workers and the page rule behave as they do live.
"""

import asyncio
import re
import socket
import ssl
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache

from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from skillcell.errors import SkillcellError
from skillcell_server.browser.network.socks import readable
from skillcell_server.browser.recording.recording import EVENT_STREAM, Exchange, Playback

_TLS_HANDSHAKE = b"\x16"
_MAX_HEADER_BYTES = 256 * 1024
_MAX_COMPARED_BYTES = 128 * 2**20
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
# These describe the recorded connection, or would let a cache answer in the recording's place.
_NOT_REPLAYED = re.compile(
    r"content-(length|encoding)|transfer-encoding|connection|keep-alive|upgrade|trailer|alt-svc"
    r"|cache-control|etag|last-modified|expires|strict-transport-security|accept-ch|critical-ch",
    re.IGNORECASE,
)


@cache
def _throwaway_tls() -> ssl.SSLContext:
    """Only replay contexts accept this certificate, and they reach no real site."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "skillcell replay")])
    now, year = datetime.now(UTC), timedelta(days=365)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - year, now + year
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile() as file:
        file.write(certificate.public_bytes(pem))
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        file.flush()
        context.load_cert_chain(file.name)
    return context


class _Connection(web.RequestHandler):
    def __init__(self, server: web.Server) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
        )
        self.ended = asyncio.Event()

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self.ended.set()


class ReplayServer:
    def __init__(self, playback: Playback, on_missing: Callable[[str, SkillcellError], bool]) -> None:
        """`on_missing` is told of each URL that the recording lacks, and says whether it was a page."""
        self._playback = playback
        self._on_missing = on_missing
        self._server = web.Server(self._answer, handler_cancellation=True)

    async def serve(self, client: socket.socket) -> None:
        await readable(client)
        secure = client.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE
        connection = _Connection(self._server)
        transport, _ = await asyncio.get_running_loop().connect_accepted_socket(
            lambda: connection, client.dup(), ssl=_throwaway_tls() if secure else None
        )
        try:
            await connection.ended.wait()
        finally:
            transport.abort()

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        url = f"{request.scheme}://{request.host}{request.raw_path}"
        if request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
            return _preflight(request)
        sent = await request.clone(client_max_size=_MAX_COMPARED_BYTES).read()
        try:
            exchange = self._playback.answer(
                request.method, url, request.headers.get("Content-Type", ""), sent
            )
        except SkillcellError as error:
            if request.headers.get("Accept") == EVENT_STREAM:
                error = SkillcellError(error.reason, f"{error.message} (server-sent events)", error.hint)
            # 204 ends a navigation and leaves the tab where it was, so no error page is taken for data.
            status = 204 if self._on_missing(url, error) else 404
            return web.Response(status=status, headers={"Cache-Control": "no-store"})
        response = _response(exchange)
        if exchange.stays_open:  # If it ended, the page would connect again and get each event twice.
            stream = web.StreamResponse(status=response.status, headers=response.headers)
            await stream.prepare(request)
            await stream.write(exchange.body)
            await asyncio.Event().wait()
        return response


def _preflight(request: web.BaseRequest) -> web.Response:
    """Recordings seldom hold these. The recorded answer's own CORS headers still decide."""
    headers = {
        "Access-Control-Allow-Origin": request.headers.get("Origin", "*"),
        "Access-Control-Allow-Methods": request.headers["Access-Control-Request-Method"],
        "Access-Control-Allow-Headers": request.headers.get("Access-Control-Request-Headers", ""),
        "Access-Control-Allow-Credentials": "true",
    }
    return web.Response(status=204, headers=headers)


def _response(exchange: Exchange) -> web.Response:
    headers = [
        (name, _CONTROL.sub("", line))
        for name, value in exchange.headers
        if _HEADER_NAME.fullmatch(name) and not _NOT_REPLAYED.fullmatch(name)
        for line in value.split("\n")  # How browsers join a repeated header.
    ]
    if exchange.at is not None:  # For js/replay_clock.js.
        headers.append(("Server-Timing", f"skillcell-recorded;desc={exchange.at * 1000:.0f}"))
    return web.Response(
        status=exchange.status,
        reason=_CONTROL.sub("", exchange.status_text) or None,
        headers=[*headers, ("Cache-Control", "no-store")],
        body=exchange.body,
    )
