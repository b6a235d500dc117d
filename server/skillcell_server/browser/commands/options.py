"""What a session may do, and whom it tells or asks."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.gate.gatekeeper import HeldAction
from skillcell_server.browser.guard.questions import ApproveWrite, nobody_answers
from skillcell_server.browser.network.journal import JournalEntry
from skillcell_server.browser.outcomes.outcome import Outcome
from skillcell_server.policy.gate import GateRules
from skillcell_server.policy.scopes import Scope, may_write
from skillcell_server.secrets.secret import Secret


@dataclass(frozen=True)
class Step:
    """A command that succeeded, in a form that can be run again on a fresh page."""

    command: str
    args: tuple[str, ...]
    """Refs have become lasting selectors. A typed password has become one empty string."""
    scope: Scope
    looks_only: bool
    """Later steps do not depend on this one."""
    url_before: str
    url: str
    tab_id: int | None = None
    typed: tuple[int, ...] = ()
    """Positions in `args` of typed values."""
    password_field: str | None = None
    """Set when a password was typed: the field's name, or `password`."""
    held: tuple[str, ...] = ()
    """The causes for which the gate held it."""
    output: str = ""
    """The reply of a command that can give a skill its output."""
    began_at: float = 0
    """In seconds since the epoch."""
    clicked_link: bool = False
    changed_cookies: bool = True
    """Whether the cookies differ from those after the last step that did more than look."""
    outcome: Outcome | None = None


async def _nobody_to_ask(held: HeldAction) -> None:
    raise SkillcellError(
        Reason.APPROVAL_NEEDED,
        f'{held.action} "{held.name}" needs a person\'s approval, and nobody can be asked',
        "run it where a person can answer",
    )


@cache
def _built_in_rules() -> GateRules:
    return GateRules()


@dataclass(frozen=True)
class SessionOptions:
    scopes: frozenset[Scope]
    max_tabs: int = 16
    max_reply_bytes: int = 32 * 1024 * 1024
    on_page: Callable[[str], None] = lambda _url: None
    """Gets each top-level URL that any tab commits to."""
    warn: Callable[[str], None] = lambda _message: None
    on_step: Callable[[Step], None] | None = None
    read_only: bool = False
    """Refuses all but read commands, whatever the scopes."""
    gate: GateRules | None = field(default_factory=_built_in_rules)
    """None holds nothing and accepts `confirm()`: for a replay, where no site can be harmed."""
    confirm_each: bool = False
    approve: Callable[[HeldAction], Awaitable[None]] = _nobody_to_ask
    """Returns on a yes, and raises otherwise."""
    approve_write: ApproveWrite = nobody_answers
    """It is called between commands too."""
    on_write: Callable[[JournalEntry], None] = lambda _entry: None
    """Gets each write once its fate is final."""
    secrets: Mapping[str, Secret] = field(default_factory=dict)
    element_seconds: float = 4.5
    """How long an element may take to appear and be ready."""
    command_seconds: float = 25
    """How long a page may keep a command waiting. gstack's client gives up at 30."""

    @property
    def may_write(self) -> bool:
        return may_write(self.scopes, read_only=self.read_only)
