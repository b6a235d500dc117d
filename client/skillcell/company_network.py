"""`UPSTREAM_PROXY` and `EXTRA_CA`, for the server and for the programs that download for skillcell.

`python -m skillcell.company_network COMMAND…` runs such a program. scripts/setup does that before any
package is installed, so this module needs only the standard library.
"""

import base64
import hashlib
import os
import re
import ssl
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

from skillcell.config import PREFIX, load_settings, user_home
from skillcell.decoding import decode_text
from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host, split_host

_MAX_CA_BYTES = 2**20
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----")
# Each replaces its program's own list of authorities: pip, uv, requests, curl, conda, mamba and Node.js.
_BUNDLE_VARIABLES = (
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "CONDA_SSL_VERIFY",
    "MAMBA_SSL_VERIFY",
    "NODE_EXTRA_CA_CERTS",
)


@dataclass(frozen=True)
class UpstreamProxy:
    host: str
    port: int
    no_proxy: str = ""
    credentials: bytes = field(default=b"", repr=False)  # USER:PASSWORD

    def __str__(self) -> str:
        return join_host(self.host, self.port)

    @property
    def headers(self) -> dict[str, str]:
        encoded = base64.b64encode(self.credentials).decode()
        return {"Proxy-Authorization": f"Basic {encoded}"} if self.credentials else {}

    def masked(self, page: bytes) -> bytes:
        """A proxy's error page may quote our request, as it is or within a link. The length stays."""
        encoded = base64.b64encode(self.credentials).rstrip(b"=")
        quoted = encoded.replace(b"+", rb"(?:\+|%2[bB])").replace(b"/", rb"(?:/|%2[fF])")
        return re.sub(quoted, lambda found: b"*" * len(found[0]), page) if encoded else page

    @property
    def url_with_password(self) -> str:
        user, _, password = (quote_from_bytes(part, "") for part in self.credentials.partition(b":"))
        return f"http://{user}:{password}@{self}" if self.credentials else f"http://{self}"


def read_proxy(setting: str | None, environ: Mapping[str, str]) -> UpstreamProxy | None:
    """No error quotes the value, since a mistyped URL may have its password anywhere."""
    source, text = f"{PREFIX}UPSTREAM_PROXY", setting or ""
    if text.lower() == "env":
        source, text = "HTTPS_PROXY", _either_case(environ, "https_proxy")
    if not text:
        return None
    hint = f"Give it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, or set {PREFIX}UPSTREAM_PROXY=env"
    scheme = re.match(r"(\w+)://", text)
    if scheme and scheme[1].lower() != "http":
        raise SkillcellError(Reason.BAD_SETTING, f"{source} is wrong: only an http:// proxy will do", hint)
    # The last @ counts, so that a password may hold @, / or # as it was typed.
    credentials, _, place = text[scheme.end() if scheme else 0 :].rpartition("@")
    if re.search(r"[/?#]", place.removesuffix("/")):
        message = f"{source} is wrong: a proxy's URL has no path, and a PAC file cannot be used"
        raise SkillcellError(Reason.BAD_SETTING, message, hint)
    try:
        host, port = split_host(place)
    except ValueError:
        raise SkillcellError(Reason.BAD_SETTING, f"{source} is wrong: it has no HOST:PORT", hint) from None
    if not (port or scheme):
        raise SkillcellError(Reason.BAD_SETTING, f"{source} is wrong: it is no URL", hint)
    signs_in_as = unquote_to_bytes(os.fsencode(credentials))
    if signs_in_as and b":" not in signs_in_as:
        signs_in_as += b":"
    return UpstreamProxy(host, port or 80, _either_case(environ, "no_proxy"), signs_in_as)


def _either_case(environ: Mapping[str, str], name: str) -> str:
    return (environ.get(name) or environ.get(name.upper()) or "").strip()


def read_authorities(path: Path | str | None) -> tuple[str, ...]:
    """The file's certificates, each as PEM. All else in it, such as a private key, is left behind."""
    if not path or Path(path).is_char_device():  # compose.yaml mounts /dev/null when there is none.
        return ()

    def wrong(cause: str) -> SkillcellError:
        hint = "Name a PEM file. To convert a .cer file: openssl x509 -inform der -in FILE -out company.pem"
        return SkillcellError(Reason.BAD_SETTING, f"{PREFIX}EXTRA_CA is {path}, which {cause}", hint)

    try:
        with Path(path).open("rb") as file:
            data = file.read(_MAX_CA_BYTES + 1)
    except OSError as error:
        raise wrong(f"cannot be read: {error.strerror}") from None
    if len(data) > _MAX_CA_BYTES:
        raise wrong(f"is over {_MAX_CA_BYTES:,} bytes")
    text = decode_text(data, "replace")
    bodies = _CERTIFICATE.findall(text)
    if not bodies:
        raise wrong("holds no PEM certificate")
    try:
        found = [ssl.DER_cert_to_PEM_cert(base64.b64decode(body)) for body in bodies]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="".join(found))
    except (ValueError, ssl.SSLError):
        raise wrong("holds a damaged certificate") from None
    if len(found) != text.count("BEGIN CERTIFICATE"):
        raise wrong("holds a certificate that is cut short")
    return tuple(dict.fromkeys(found))


def download_environment(
    proxy_setting: str | None, extra_ca: Path | str | None, environ: Mapping[str, str]
) -> dict[str, str]:
    """`environ`, with both settings in the variables that apt, pip, uv, conda and Playwright read."""
    variables = dict(environ)
    if proxy := read_proxy(proxy_setting, environ):
        url = proxy.url_with_password
        for name, value in {"http_proxy": url, "https_proxy": url, "no_proxy": proxy.no_proxy}.items():
            variables |= {name: value, name.upper(): value}
    if authorities := read_authorities(extra_ca):
        variables |= dict.fromkeys(_BUNDLE_VARIABLES, str(_bundle_with(authorities, environ)))
        variables[f"{PREFIX}EXTRA_CA"] = str(extra_ca)
    return variables


def _bundle_with(authorities: tuple[str, ...], environ: Mapping[str, str]) -> Path:
    """A file in the user's cache, which holds the authorities that were trusted already and these."""
    named = [environ.get(name) for name in _BUNDLE_VARIABLES[:3]]
    system = [
        ssl.get_default_verify_paths().cafile,
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/ssl/cert.pem",
    ]
    usual = [Path(path) for path in named + system if path and Path(path).is_file()]
    folder = Path(environ.get("XDG_CACHE_HOME") or user_home(environ) / ".cache", "skillcell")
    try:
        content = (usual[0].read_bytes() + b"\n" if usual else b"") + "".join(authorities).encode()
        bundle = folder / f"ca-{hashlib.sha256(content).hexdigest()[:16]}.pem"
        if not bundle.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as partial:
                partial.write(content)
            Path(partial.name).chmod(0o644)
            Path(partial.name).replace(bundle)
    except OSError as error:
        message = f"The authorities of {PREFIX}EXTRA_CA cannot be put in {folder}: {error}"
        hint = "Set XDG_CACHE_HOME to a folder that you can write to"
        raise SkillcellError(Reason.BAD_SETTING, message, hint) from None
    return bundle


def _run(command: list[str]) -> None:
    try:
        settings = load_settings(os.environ)
        environ = download_environment(settings.get("upstream_proxy"), settings.get("extra_ca"), os.environ)
    except SkillcellError as error:
        sys.exit(f"skillcell: {error.message}. {error.hint}")
    os.execvpe(command[0], command, environ)


if __name__ == "__main__":
    _run(sys.argv[1:])
