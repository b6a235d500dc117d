"""The variables that an agent's MCP server needs. Some agents start their servers with almost none."""

from collections.abc import Mapping

from skillcell.config import HIDDEN, PREFIX, comparable

# They say where the container engine, the cluster, the browser and the certificates are.
_PLACES = (
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "DOCKER_CERT_PATH",
    "DOCKER_TLS_VERIFY",
    "KUBECONFIG",
    "PLAYWRIGHT_BROWSERS_PATH",
    "SSL_CERT_FILE",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
)
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy")
_CLIENTS_OWN = ("home", "address", "tls_ca")


def printable_variables(settings: Mapping[str, str], environ: Mapping[str, str]) -> dict[str, str]:
    """Those that are set and cannot hold a credential, with settings' paths made absolute."""
    plain = {key: value for key, value in comparable(settings).items() if not value.startswith(HIDDEN)}
    plain |= {key: settings[key] for key in _CLIENTS_OWN if key in settings}
    variables = {PREFIX + key.upper(): value for key, value in sorted(plain.items())}
    variables |= {name: environ[name] for name in _PLACES if name in environ and "@" not in environ[name]}
    return {name: value for name, value in variables.items() if environ.get(name)}


def inherited_variables(settings: Mapping[str, str], environ: Mapping[str, str]) -> list[str]:
    """The other ones that are set. The agent is to pass them on by name, so that no file holds them."""
    printable = printable_variables(settings, environ)
    names = [*(PREFIX + key.upper() for key in sorted(settings)), *_PLACES, *_PROXIES]
    return [name for name in names if name in environ and name not in printable]
