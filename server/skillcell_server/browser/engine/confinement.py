"""The flags and the environment that every Chromium of ours starts with."""

import os
import re
import secrets
from collections.abc import Mapping

from skillcell.hosts import join_host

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
# The network stack itself posts a site's reports, where interception cannot see them. Only the last such
# flag counts, so this one must repeat what Playwright turns off.
_DISABLED_FEATURES = """
    Reporting NetworkErrorLogging
    AimEnabled AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync
    DestroyProfileOnBrowserClose HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay MediaRouter
    NetworkTimeServiceQuerying OptimizationHints PaintHolding PreconnectToSearch
    SuppressFullscreenFromUnfocusedView TcpPortRandomizationWin ThirdPartyStoragePartitioning
    msEdgeUpdateLaunchServicesPreferredVersion msForceBrowserSignIn
    """.split()  # noqa: SIM905
_FLAGS = (*REQUIRED_FLAGS, "--disable-features=" + ",".join(_DISABLED_FEATURES))
NO_DNS_RULE = "MAP * ~NOTFOUND"
# Interception sees no WebSocket. A context that must have none sends them past its proxy, to nowhere.
NO_WEBSOCKETS = "ws://*,wss://*"

_INHERITED = frozenset(
    """
    PATH HOME USER LOGNAME TMPDIR TZ LANG LANGUAGE LC_ALL LC_CTYPE LD_LIBRARY_PATH
    FONTCONFIG_FILE FONTCONFIG_PATH XDG_DATA_DIRS SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
    CHROME_DEVEL_SANDBOX PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS
    """.split()  # noqa: SIM905
)
_FOR_A_WINDOW = frozenset({"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"})


def chromium_flags(proxy_host: str | None) -> list[str]:
    """The browser may look up no name but its proxy's, so DNS prefetch carries nothing out.

    The proxy gets a name that no page can guess. Then nothing else resolves, not even an IP address, and
    whatever bypasses the proxy goes nowhere. That takes knowing, at launch, where the proxy will be.
    """
    if proxy_host is None:
        # The rule catches IP addresses too. They end in a digit, which no top-level domain does.
        rules = [f"EXCLUDE *{digit}" for digit in range(10)]
        return [*_FLAGS, "--host-resolver-rules=" + ", ".join([NO_DNS_RULE, *rules])]
    alias = f"MAP proxy-{secrets.token_hex(16)}.invalid {join_host(proxy_host, None)}"
    return [*_FLAGS, f"--host-resolver-rules={alias}, {NO_DNS_RULE}"]


def proxy_alias(command_line: str) -> str | None:
    """The one name that this browser resolves, if there is only one."""
    found = re.search(rf"MAP (proxy-\w+\.invalid) \S+, {re.escape(NO_DNS_RULE)}(?!,)", command_line)
    return found[1] if found else None


def scrubbed_environment(environ: Mapping[str, str], *, window: bool = False) -> dict[str, str]:
    kept = _INHERITED | _FOR_A_WINDOW if window else _INHERITED
    return {name: value for name, value in environ.items() if name in kept}


def is_root() -> bool:
    return os.geteuid() == 0
