"""Where gRPC listens: a private Unix socket, and TCP when asked."""

import ipaddress
import math
import ssl
from pathlib import Path
from urllib.parse import quote

import grpc

from skillcell.errors import Reason, SkillcellError
from skillcell_server.base.settings import Settings, split_address

_OPTIONS = (
    # Two servers must never share a port by accident.
    ("grpc.so_reuseport", 0),
    # A client that vanishes without a word ends its runs too.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    # Or gRPC would take in megabytes of each request that the server is not yet ready to read.
    ("grpc.http2.bdp_probe", 0),
    # gRPC's own limit would cancel a burst before the queue could refuse it with a reason.
    ("grpc.server.max_pending_requests", 10_000),
    ("grpc.server.max_pending_requests_hard_limit", 20_000),
)


def server_options(settings: Settings) -> list[tuple[str, int]]:
    options = list(_OPTIONS)
    if settings.peer_address:
        # A client looks for new replicas only when it connects. Its calls under way are left to end.
        options.append(("grpc.max_connection_age_ms", math.ceil(settings.reconnect_after * 1000)))
    return options


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen_on_socket(server: grpc.aio.Server, path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    server.add_insecure_port(f"unix:{quote(str(path))}")
    path.chmod(0o600)


def listen_on_tcp(server: grpc.aio.Server, settings: Settings, address: str) -> int:
    credentials = _credentials(settings)
    if credentials is None and not settings.allow_plaintext and not is_loopback(split_address(address)[0]):
        raise SkillcellError(
            Reason.BAD_SETTING,
            f"SKILLCELL_LISTEN={address} is off loopback, where tokens would travel in the clear",
            "Set SKILLCELL_TLS_CERT and SKILLCELL_TLS_KEY, or waive TLS with SKILLCELL_ALLOW_PLAINTEXT=true",
        )
    try:
        return (
            server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
        )
    except RuntimeError:
        raise SkillcellError(
            Reason.BAD_SETTING,
            f"Cannot listen on {address}",
            "Is the port in use, or the address not this machine's?",
        ) from None


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    certificate, key = settings.tls_cert, settings.tls_key
    if not certificate and not key:
        return None
    if not certificate or not key:
        raise SkillcellError(Reason.BAD_SETTING, "TLS needs both SKILLCELL_TLS_CERT and SKILLCELL_TLS_KEY")
    try:
        # gRPC would only say that it cannot bind.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        return grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    except OSError as error:
        raise SkillcellError(
            Reason.BAD_SETTING,
            f"The TLS certificate {certificate} and key {key} cannot be used: {error.strerror}",
            "Both must be readable PEM files that belong together",
        ) from None
