"""The company's proxy and certificate authorities. No request is sent to any site."""

import shlex
import socket
import sys
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from cryptography import x509

from skillcell.company_network import read_authorities, read_proxy
from skillcell.errors import SkillcellError
from skillcell_server.base.settings import Settings
from skillcell_server.browser.engine.locate import is_endpoint
from skillcell_server.browser.network.connection_errors import cause_of
from skillcell_server.doctor.findings import Finding, FindingState, failure

_CONNECT_SECONDS = 5


def check_company_network(settings: Settings, environ: Mapping[str, str]) -> Iterator[Finding]:
    for name, check in (
        ("proxy", _check_proxy(settings, environ)),
        ("extra CA", _check_authorities(settings)),
    ):
        try:
            yield from check
        except SkillcellError as error:
            yield failure(name, error)


def _check_proxy(settings: Settings, environ: Mapping[str, str]) -> Iterator[Finding]:
    proxy = read_proxy(settings.upstream_proxy, environ)
    if proxy is None:
        if settings.upstream_proxy:
            yield Finding("proxy", FindingState.OK, "none, since HTTPS_PROXY is not set")
        elif environ.get("https_proxy") or environ.get("HTTPS_PROXY"):
            detail = "HTTPS_PROXY is set, but pages are fetched directly"
            yield Finding(
                "proxy", FindingState.WARNING, detail, "To use it, set SKILLCELL_UPSTREAM_PROXY=env."
            )
        return
    try:
        socket.create_connection((proxy.host, proxy.port), _CONNECT_SECONDS).close()
    except OSError as error:
        detail = f"{proxy} does not answer: {cause_of(error)}"
        yield Finding("proxy", FindingState.WARNING, detail, "Check SKILLCELL_UPSTREAM_PROXY, and your VPN.")
    else:
        password = "; the first page will test its password" if proxy.credentials else ""
        yield Finding("proxy", FindingState.OK, f"{proxy} takes connections{password}")


def _check_authorities(settings: Settings) -> Iterator[Finding]:
    if not (authorities := read_authorities(settings.extra_ca)):
        return
    yield Finding("extra CA", FindingState.OK, f"{len(authorities)} in {settings.extra_ca}")
    for certificate in x509.load_pem_x509_certificates("".join(authorities).encode()):
        if (end := certificate.not_valid_after_utc) < datetime.now(UTC):
            detail = f"{certificate.subject.rfc4514_string()} expired on {end:%Y-%m-%d}"
            yield Finding("extra CA", FindingState.WARNING, detail, "Ask its owner for the current one.")
    if sys.platform == "darwin" and not is_endpoint(settings.browser or ""):
        keychain, file = "~/Library/Keychains/login.keychain-db", shlex.quote(str(settings.extra_ca))
        yield Finding(
            "extra CA",
            FindingState.WARNING,
            "on macOS, pages trust only the keychain; `fetch` and the set-up use the file",
            f"Unless it is there already, run `security add-trusted-cert -p ssl -k {keychain} {file}`.",
        )
