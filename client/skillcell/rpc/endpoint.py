"""Where a server is, and whether the way there needs TLS."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import grpc

from skillcell.config import is_on, load_settings
from skillcell.errors import Reason, SkillcellError
from skillcell.local import LocalServer, Progress, read_token

Token = str | Callable[[], str]
Metadata = tuple[tuple[str, str], ...]

_MAX_REPLY_BYTES = 128 * 1024 * 1024
_TLS_BY_SCHEME = {"https": True, "grpcs": True, "http": False, "grpc": False}


class Route(NamedTuple):
    target: str
    tls: bool
    on_this_machine: bool


def route_to(address: str, *, has_ca: bool = False, allow_plaintext: bool = False) -> Route:
    """Read `unix:PATH`, `/PATH`, `HOST:PORT` or a URL. A token leaves the machine only under TLS."""
    if address.startswith(("unix:", "/")):
        return Route(address if address.startswith("unix:") else f"unix:{quote(address)}", False, True)
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        host, port = url.hostname, url.port or (443 if url.scheme == "https" else None)
    except ValueError:
        raise _bad_address(address) from None
    if not host or not port or url.path.strip("/") or url.username or url.scheme not in ("", *_TLS_BY_SCHEME):
        raise _bad_address(address)
    local = _is_loopback(host)
    tls = _TLS_BY_SCHEME.get(url.scheme, has_ca or not (local or allow_plaintext))
    if not (tls or local or allow_plaintext):
        raise SkillcellError(
            Reason.BAD_SETTING,
            f"{address} would carry the token over the network unencrypted",
            "Use https://, or set SKILLCELL_ALLOW_PLAINTEXT=true on a network that you trust",
        )
    return Route(f"dns:///[{host}]:{port}" if ":" in host else f"dns:///{host}:{port}", tls, local)


class Endpoint:
    """A server's address with the means to authenticate both sides.

    `token` may be a function, which is asked before each call.
    """

    def __init__(
        self, address: str, token: Token, *, tls_ca: str | Path | None = None, allow_plaintext: bool = False
    ) -> None:
        self.address = address
        self.token = token
        self.route = route_to(address, has_ca=tls_ca is not None, allow_plaintext=allow_plaintext)
        self._authorities = _read_authorities(Path(tls_ca)) if tls_ca and self.route.tls else None

    @classmethod
    def from_environment(
        cls, environ: Mapping[str, str], progress: Progress = lambda _: None, *, role: str = "agent"
    ) -> Endpoint:
        """Follow the settings. With no address, each call starts the home's server if it is not up."""
        settings = load_settings(environ)
        local = None if "address" in settings else LocalServer(settings, environ, progress)

        def token() -> str:
            if local:
                local.ensure_running()
            return settings["token"] if "token" in settings else read_token(Path(settings["home"]), role)

        return cls(
            str(local.socket) if local else settings["address"],
            token,
            tls_ca=settings.get("tls_ca"),
            allow_plaintext=is_on(settings, "allow_plaintext"),
        )

    def credentials(self) -> grpc.ChannelCredentials | None:
        return grpc.ssl_channel_credentials(self._authorities) if self.route.tls else None

    def options(self) -> list[tuple[str, int | str]]:
        options: list[tuple[str, int | str]] = [
            ("grpc.max_receive_message_length", _MAX_REPLY_BYTES),
            ("grpc.max_metadata_size", 256 * 1024),  # an error's cause travels there
            ("grpc.enable_http_proxy", int(not self.route.on_this_machine)),
            # A server that vanishes without a word must not look like a long run.
            ("grpc.keepalive_time_ms", 30_000),
            ("grpc.keepalive_timeout_ms", 60_000),
            ("grpc.http2.max_pings_without_data", 0),
            ("grpc.max_reconnect_backoff_ms", 1000),
            # Else a new client inherits another's memory of a server that was down.
            ("grpc.use_local_subchannel_pool", 1),
        ]
        if self.route.target.startswith("unix:"):
            options.append(("grpc.default_authority", "localhost"))
        if not self.route.on_this_machine:  # The name may stand for several replicas.
            options.append(("grpc.lb_policy_name", "round_robin"))
        return options

    def metadata(self) -> Metadata:
        token = (self.token() if callable(self.token) else self.token).strip()
        if not token or not token.isascii() or not token.isprintable():
            raise SkillcellError(
                Reason.BAD_TOKEN,
                "The token contains invalid characters" if token else "The token is empty",
                "Set SKILLCELL_TOKEN to what `skillcell token issue` printed, or unset it",
            )
        return (("authorization", f"Bearer {token}"),)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_authorities(path: Path) -> bytes:
    hint = "Set SKILLCELL_TLS_CA to the PEM file of the authority that signed the server's certificate"
    try:
        pem = path.read_bytes()
    except OSError as error:
        raise SkillcellError(Reason.BAD_SETTING, f"Cannot read {path}: {error.strerror}", hint) from None
    if b"-----BEGIN CERTIFICATE-----" not in pem:
        raise SkillcellError(Reason.BAD_SETTING, f"{path} holds no PEM certificate", hint)
    return pem


def _bad_address(address: str) -> SkillcellError:
    return SkillcellError(
        Reason.BAD_SETTING,
        f"{address!r} is not a server address",
        "Set SKILLCELL_ADDRESS to HOST:PORT or unix:/PATH, or unset it to use a local server",
    )
