"""Why a connection was refused or failed, in words."""

import os
import socket
import sys

from skillcell.company_network import UpstreamProxy
from skillcell.errors import CHECK_BEFORE_REPEATING, Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_server.policy.addresses import Address
from skillcell_server.policy.domains import is_address

_UNDER_COMPOSE = ". Under docker compose, your own machine is host.docker.internal instead"
_CHECK = "check the address and the server's network, then try again"
_WITH_A_PROXY = "If the web is behind a company's proxy, set the server's SKILLCELL_UPSTREAM_PROXY"


def unreachable(host: str, cause: str, *, directly: bool = False) -> SkillcellError:
    return SkillcellError(
        Reason.SITE_UNREACHABLE,
        f"{host} cannot be reached: {cause}",
        f"{_CHECK}. {_WITH_A_PROXY}" if directly else _CHECK,
    )


def proxy_failed(proxy: UpstreamProxy, target: str, how: str, hint: str = "") -> SkillcellError:
    return SkillcellError(
        Reason.SITE_UNREACHABLE,
        f"{target} cannot be reached: the proxy at {proxy} {how}",
        hint or "check the server's SKILLCELL_UPSTREAM_PROXY, and that the proxy is up",
        {"proxy": str(proxy)},
    )


def proxy_refused(proxy: UpstreamProxy, target: str, status: int, method: str = "GET") -> SkillcellError:
    """Only the status is shown. A proxy's own words may quote the request, password and all."""
    if status in (401, 407):
        how = "refused the user name and password" if proxy.credentials else "wants a user name and password"
        hint = (
            "set the server's SKILLCELL_UPSTREAM_PROXY to http://USER:PASSWORD@HOST:PORT (Basic sign-in only)"
        )
    elif status >= 500 and status != 511 and method not in ("GET", "HEAD", "OPTIONS"):
        how = f"gave an error of its own for a {method}, which may have reached the site"
        hint = CHECK_BEFORE_REPEATING
    else:
        how = "refused it" if status < 500 or status == 511 else "could not connect to it"
        hint = (
            "check the address and the proxy's rules. To reach it directly, add it to the server's NO_PROXY"
        )
    return proxy_failed(proxy, target, f"{how} ({status})", hint)


def unknown_authority(target: str, *, by_chromium: bool) -> SkillcellError:
    hint = (
        "if you trust its issuer, such as your company, name its PEM file in the server's SKILLCELL_EXTRA_CA"
    )
    if by_chromium and sys.platform == "darwin":
        hint += ", and add it to the keychain, as `skillcell doctor` shows"
    message = f"{target} cannot be reached: its certificate comes from an unknown authority"
    return SkillcellError(Reason.SITE_UNREACHABLE, message, hint)


def cause_of(error: OSError | UnicodeError) -> str:
    if isinstance(error, OSError) and error.errno:
        return str(error.strerror) if isinstance(error, socket.gaierror) else os.strerror(error.errno)
    return str(error)


def own_listener(name: str, port: int) -> SkillcellError:
    return SkillcellError(
        Reason.ADDRESS_NOT_ALLOWED,
        f"{join_host(name, port)} is skillcell's own listener, which its browser may never reach",
        "use another port for the site",
    )


def not_public(name: str, address: Address) -> SkillcellError:
    subject = f"{name} is" if is_address(name) else f"{name} resolves to {address}, which is"
    aside = _UNDER_COMPOSE if address.is_loopback else ""
    return SkillcellError(
        Reason.ADDRESS_NOT_ALLOWED,
        f"{subject} not a public address",
        f"an operator can allow it: add {join_host(name, None)} to the server's SKILLCELL_ALLOW_PRIVATE"
        + aside,
        {"host": name},
    )


def not_a_public_name(name: str) -> SkillcellError:
    return SkillcellError(
        Reason.ADDRESS_NOT_ALLOWED,
        f"{name} is not a public name, and only the upstream proxy could tell its address",
        f"an operator can allow it: add {name} to the server's SKILLCELL_ALLOW_PRIVATE",
        {"host": name},
    )
