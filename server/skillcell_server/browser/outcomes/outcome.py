"""What a step of a browse led to, as it is stored with the step."""

from dataclasses import dataclass, field, replace
from typing import Any

from skillcell_server.browser.outcomes.choices import ChosenValue
from skillcell_server.browser.outcomes.news import PageNews
from skillcell_server.browser.outcomes.seen_writes import SeenWrite


@dataclass
class Outcome:
    """It goes on changing until the next action begins, since a page may save or move on by itself."""

    url: str = ""
    status: int = 0
    writes: list[SeenWrite] = field(default_factory=list)
    complaints: list[str] = field(default_factory=list)
    notice: str = ""
    """The selector of a message that appeared."""
    confirmation: str = ""
    gone: str = ""
    """The selector of the latest field that was filled, if it has left the page."""
    passwords_before: int = 0
    passwords: int = 0
    """How many password fields the page shows."""
    offers_sign_in: bool = False
    news: PageNews | None = None
    """What the page came to show after a write."""
    named_before: list[str] = field(default_factory=list)
    """The texts of the page before the write that its messages repeat, such as a record's name."""
    choice: ChosenValue | None = None

    # For a step that followed a link of the page before it.
    link_text: str = ""
    first_row: str = ""
    """If that was the link of a list's first row, a selector for that link in each row."""
    row_parts: list[str] = field(default_factory=list)
    """The parts of a row's address that differ in the other rows."""

    # For `extract`.
    is_described: bool = False
    next_selector: str = ""
    next_url: str = ""
    search_field: str = ""
    list_holder: str = ""
    heading: str = ""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """The headings that each field stood under."""
    timer_ms: int = 0
    """The delay of a long timer that brought rows."""
    by_socket: bool = False


def read_outcome(stored: dict[str, Any] | None) -> Outcome | None:
    """None for a step that an earlier release stored."""
    if not stored:
        return None
    return replace(
        Outcome(**stored),
        writes=[SeenWrite(**one) for one in stored["writes"]],
        news=PageNews(**stored["news"]) if stored.get("news") else None,
        choice=ChosenValue(**stored["choice"]) if stored.get("choice") else None,
    )
