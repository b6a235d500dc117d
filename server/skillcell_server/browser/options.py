"""What a session may do, and whom it tells."""

from collections.abc import Callable
from dataclasses import dataclass

from skillcell_server.browser.command import Scope


@dataclass(frozen=True)
class SessionOptions:
    scopes: frozenset[Scope]
    max_tabs: int = 16
    max_reply_bytes: int = 32 * 1024 * 1024
    on_page: Callable[[str], None] = lambda _url: None
    """Gets each top-level URL that any tab commits to."""
