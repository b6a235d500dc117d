"""Chromium's life, and the contexts that sessions lease from it.

`Engine` keeps one `Instance` of the browser alive, and replaces it when it dies or grows. A context waits in
a pool with its network closed, serves one session as a `GuardedContext`, and is destroyed. Meanwhile its
`SessionNetwork` allows or refuses each connection and page load, by that session's `NetworkRules`.
Each session also has its own `clipboard`, and a limit on its `page_memory`.

A `PlainContext` has the same rules, cookies and `fetch`, and no browser. Both are a `WebContext`.
"""

from skillcell_server.browser.engine.context import GuardedContext
from skillcell_server.browser.engine.engine import Engine
from skillcell_server.browser.engine.fetch import Fetched
from skillcell_server.browser.engine.locate import find_browser
from skillcell_server.browser.engine.options import EngineOptions, NetworkRules
from skillcell_server.browser.engine.web_context import PlainContext, WebContext
from skillcell_server.browser.recording.har import parse_har
from skillcell_server.browser.recording.recording import Recording

__all__ = [
    "Engine",
    "EngineOptions",
    "Fetched",
    "GuardedContext",
    "NetworkRules",
    "PlainContext",
    "Recording",
    "WebContext",
    "find_browser",
    "parse_har",
]
