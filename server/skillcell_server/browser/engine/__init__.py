"""Chromium, and the guards around its network.

`Engine` keeps a browser alive and leases single-use contexts. Two guards hold each context. Its
own proxy (proxy.py, egress.py) decides on every connection, by address. The page rule
(page_rule.py) decides on every page, by host, since a proxy cannot see into TLS. In a replay the
proxy connects nowhere and answers from a HAR file (har.py, replay.py).
"""

from skillcell_server.browser.engine.context import GuardedContext
from skillcell_server.browser.engine.engine import Engine
from skillcell_server.browser.engine.fetch import Fetched
from skillcell_server.browser.engine.locate import find_browser
from skillcell_server.browser.engine.options import EngineOptions, NetworkRules
from skillcell_server.browser.recording.har import parse_har
from skillcell_server.browser.recording.recording import Recording

__all__ = [
    "Engine",
    "EngineOptions",
    "Fetched",
    "GuardedContext",
    "NetworkRules",
    "Recording",
    "find_browser",
    "parse_har",
]
