"""What the operator sets for the browser, and what each run asks of it."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skillcell.company_network import UpstreamProxy, read_authorities, read_proxy
from skillcell_server.base.settings import Settings
from skillcell_server.browser.recording.recording import Recording
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write_rules import GuardRules


@dataclass(frozen=True)
class EngineOptions:
    browser: str | None  # A path or a ws:// endpoint; None means "find one".
    work_dir: Path  # This engine's alone: it is emptied.
    allow_unsandboxed: bool = False
    allow_private: Sequence[str] = ()
    own_ports: Callable[[], Collection[int]] = tuple  # skillcell's listeners, which are always refused.
    # With both left alone, a remote browser gets proxies on the address that faces it.
    proxy_host: str = "127.0.0.1"
    proxy_advertised_host: str | None = None
    upstream_proxy: UpstreamProxy | None = None
    authorities: Sequence[str] = ()  # Certificates in PEM, trusted besides the usual ones.
    locale: str = "en-US"
    warm_contexts: int = 2
    window: bool = False  # Show a real window; needs a display and a full Chromium.
    page_memory_bytes: int = 2 * 2**30
    recycle_growth_bytes: int = 300 * 2**20
    recycle_after_contexts: int = 5000  # For a browser whose memory cannot be read.


@dataclass(frozen=True)
class NetworkRules:
    sites: Sites
    strict: bool = False  # Confine sub-resources to `sites` too.
    replay: Recording | None = None
    record: bool = False
    guard: GuardRules = field(default_factory=GuardRules)


def engine_options(settings: Settings, own_ports: set[int]) -> EngineOptions:
    return EngineOptions(
        browser=settings.browser,
        work_dir=settings.home / "browser",
        allow_unsandboxed=settings.allow_unsandboxed_browser,
        allow_private=settings.allow_private,
        own_ports=lambda: own_ports,
        proxy_host=settings.proxy_host,
        proxy_advertised_host=settings.proxy_advertised_host,
        upstream_proxy=read_proxy(settings.upstream_proxy, os.environ),
        authorities=read_authorities(settings.extra_ca),
        locale=settings.browser_locale,
        warm_contexts=settings.warm_contexts,
        page_memory_bytes=settings.page_memory_bytes,
    )
