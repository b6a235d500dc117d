"""Telling that a site wants a client certificate, which skillcell never has."""

import re

from skillcell.errors import Reason, SkillcellError

# As Chromium and OpenSSL say it.
_WANTED = re.compile(
    r"ERR_BAD_SSL_CLIENT_AUTH_CERT|ERR_SSL_CLIENT_AUTH_|ALERT_(CERTIFICATE_REQUIRED|BAD_CERTIFICATE)\b"
)
_HUNG_UP = re.compile(r"ERR_(SOCKET_NOT_CONNECTED|CONNECTION_(RESET|CLOSED|ABORTED)|EMPTY_RESPONSE)")
# Under TLS 1.3 such a site hangs up after the handshake, and its alert is often lost.
AFTER_A_HANG_UP = " (a site that asks for a client certificate does that, and skillcell cannot present one)"


def certificate_wanted(cause: str, site: str = "The site") -> SkillcellError | None:
    """`cause` is the browser's or the HTTP client's account of a failed connection."""
    if not _WANTED.search(cause):
        return None
    return SkillcellError(
        Reason.SITE_UNREACHABLE,
        f"{site} asks for a client certificate, and skillcell cannot present one",
        "ask the site's owner for an address that takes another sign-in, such as a password or a token",
    )


def with_possible_cause(cause: str, *, is_tls: bool) -> str:
    """`cause` is the browser's."""
    return cause + AFTER_A_HANG_UP if is_tls and _HUNG_UP.search(cause) else cause
