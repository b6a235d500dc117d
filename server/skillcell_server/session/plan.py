"""What a run or a browse was granted, from which its session is opened."""

from collections.abc import Callable
from dataclasses import dataclass, field

from skillcell_server.browser.commands.options import SessionOptions, Step
from skillcell_server.browser.engine import GuardedContext, NetworkRules
from skillcell_server.policy.write_rules import GuardRules
from skillcell_server.profiles.profile_use import ProfileUse
from skillcell_server.session.audit import Audit
from skillcell_server.session.browser_session import BrowserSession

MakeSession = Callable[[GuardedContext, SessionOptions, Audit, ProfileUse | None], BrowserSession]


@dataclass(frozen=True)
class SessionPlan:
    rules: NetworkRules
    scopes: frozenset[str]
    guard: GuardRules = field(default_factory=GuardRules)
    browser: bool = True
    profile: bool = False
    login: str | None = None
    login_marker: str | None = None
    secrets: tuple[str, ...] | None = ()  # None means every stored secret
    read_only: bool = False
    confirm_each: bool = False
    on_page: Callable[[str], None] = lambda _url: None
    on_step: Callable[[Step], None] | None = None
    browser_session: MakeSession = BrowserSession  # `repair` has kinds of its own
