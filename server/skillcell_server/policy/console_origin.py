"""Which requests the console hears at all, and what it lets a browser do with its replies."""

import ipaddress
import re
from types import MappingProxyType

from skillcell.errors import Reason, SkillcellError

_AUTHORITY = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:]+)\]|(?P<name>[a-z0-9.]+))(?::[0-9]{1,5})?")

_CONTENT_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # No string can become markup or script, even by a mistake in the page's own code.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
PROTECTIVE_HEADERS = MappingProxyType(
    {
        "Content-Security-Policy": "; ".join(_CONTENT_POLICY),
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Frame-Options": "DENY",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }
)


def is_loopback_authority(authority: str) -> bool:
    """Any port will do, since a published or forwarded port may have another number."""
    parts = _AUTHORITY.fullmatch(authority.lower())
    if parts is None:
        return False
    try:
        return (
            parts["name"] == "localhost" or ipaddress.ip_address(parts["ipv6"] or parts["name"]).is_loopback
        )
    except ValueError:
        return False


def check_host(authority: str) -> None:
    """A site that points its own name at loopback still sends that name."""
    if not is_loopback_authority(authority):
        raise SkillcellError(
            Reason.OPERATOR_NEEDED,
            "The console answers only at a loopback address",
            "Forward its port to your machine, and open the link from `skillcell console`",
        )


def check_origin(authority: str, origin: str | None, fetch_site: str | None) -> None:
    """Another port of the same host is another site here."""
    if origin not in (None, f"http://{authority}") or fetch_site not in (None, "same-origin"):
        raise SkillcellError(Reason.OPERATOR_NEEDED, "The console takes no requests from other sites")


def link_host(bound: str) -> str:
    """The host for a link to a console that is bound to this address."""
    host = f"[{bound}]" if ":" in bound else bound
    if is_loopback_authority(host):
        return host
    return "[::1]" if bound == "::" else "127.0.0.1"
