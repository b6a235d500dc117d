"""What the `expect-` commands need to know of a session's latest action."""

from collections import deque
from dataclasses import dataclass, field

from skillcell_server.browser.outcomes.choices import ChosenValue
from skillcell_server.browser.outcomes.page_view import PageView


@dataclass
class LatestAction:
    line: str = ""
    """As the audit log has it."""
    mark: int = 0
    """The journal's count when it began."""
    began: float = 0
    """By the monotonic clock."""
    before: PageView = field(default_factory=PageView)
    """Only its URL, unless the session checks its outcomes."""
    claimed: set[int] = field(default_factory=set)
    """The writes that a check has accepted. Each counts once."""
    reply: str = ""
    """That of a `fetch`."""
    typed: deque[str] = field(default_factory=lambda: deque(maxlen=50))
    """By this action and earlier ones. A page that repeats such text does not complain by it."""
    choices: deque[ChosenValue] = field(default_factory=lambda: deque(maxlen=500))
    timer_ms: int = 0
    """Set by `wait --timers`: timers of up to this delay bring rows."""
    is_checked: bool = False
    """Whether the session has used a check, so that the page is worth a look before each action."""

    @property
    def entered(self) -> list[str]:
        """What was typed, and the labels of what was chosen."""
        chosen = (one for one in self.choices if one.kind == "select")
        return [*self.typed, *(label for one in chosen for _, label in one.options)]
