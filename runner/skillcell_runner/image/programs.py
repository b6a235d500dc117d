"""What the steps of the set-up share."""

import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from skillcell_runner.errors import SandboxUnavailable

Progress = Callable[[str], None]

_UNKNOWN_AUTHORITY = re.compile(
    r"certificate.verif|self.signed.cert|(issuer|SSL peer|first).certificate|UnknownIssuer",
    re.IGNORECASE,
)
_NO_WAY_OUT = re.compile(
    r"proxy|resolv|name resolution|ENOTFOUND|EAI_AGAIN|unreachable|timed ?out", re.IGNORECASE
)


def packages_only(environ: Mapping[str, str]) -> bool:
    """Whether the user ruled out image registries and browser downloads."""
    return environ.get("SETUP_FROM_PACKAGES", "") not in ("", "0")


def proxy_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """In lower case, however the user spelled them. apt reads no other."""
    names = ("http_proxy", "https_proxy", "no_proxy")
    return {name: value for name in names if (value := environ.get(name) or environ.get(name.upper()))}


def without_passwords(output: str) -> str:
    """Installers quote the URLs of proxies and mirrors."""
    return re.sub(r"://[^\s/]*@", "://***@", output)


def download_hint(output: str, otherwise: str) -> str:
    if _UNKNOWN_AUTHORITY.search(output):
        return f"If you trust the certificate's issuer, name its PEM file in SKILLCELL_EXTRA_CA. {otherwise}"
    if _NO_WAY_OUT.search(output):
        return f"Behind a company's proxy, set or correct SKILLCELL_UPSTREAM_PROXY. {otherwise}"
    return otherwise


def run_program(command: Sequence[str], environ: Mapping[str, str] | None = None) -> str:
    """Run an installer quietly and return its output, the end of which explains a failure."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environ,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        ending = without_passwords("\n".join(done.stdout.strip().splitlines()[-8:]))
        raise SandboxUnavailable(
            f"{Path(command[0]).name} failed with status {done.returncode}:\n{ending}",
            download_hint(done.stdout, "Fix the error above, then run `skillcell doctor --fix`."),
        )
    return done.stdout
