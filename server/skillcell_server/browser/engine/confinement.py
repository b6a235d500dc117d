"""The flags and the environment that every Chromium of ours starts with."""

import os
from collections.abc import Mapping

# Each of these shuts a way around the proxy. The headless shell and full Chromium spell WebRTC's apart.
REQUIRED_FLAGS = (
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    # Contexts name their own proxies, so this is for what the browser does outside any: a dead end.
    "--proxy-server=socks5://nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
)
NO_DNS_FLAG = "--host-resolver-rules=MAP * ~NOTFOUND"

_INHERITED = frozenset(
    """
    PATH HOME USER LOGNAME TMPDIR TZ LANG LANGUAGE LC_ALL LC_CTYPE LD_LIBRARY_PATH
    FONTCONFIG_FILE FONTCONFIG_PATH XDG_DATA_DIRS SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
    CHROME_DEVEL_SANDBOX PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS
    """.split()  # noqa: SIM905
)
_FOR_A_WINDOW = frozenset({"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"})


def chromium_flags(proxy_name: str | None = None) -> list[str]:
    """The browser may look up no name but its proxy's, so DNS prefetch carries nothing out."""
    # The rule catches IP addresses too. They end in a digit, which no top-level domain does.
    exempt = [f"*{digit}" for digit in range(10)] + ([proxy_name] if proxy_name else [])
    return [*REQUIRED_FLAGS, ", ".join([NO_DNS_FLAG, *(f"EXCLUDE {pattern}" for pattern in exempt)])]


def scrubbed_environment(environ: Mapping[str, str], *, window: bool = False) -> dict[str, str]:
    kept = _INHERITED | _FOR_A_WINDOW if window else _INHERITED
    return {name: value for name, value in environ.items() if name in kept}


def is_root() -> bool:
    return os.geteuid() == 0
