"""Follows the writes that were allowed, so that none is lost without a word."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.network.journal import JournalEntry, WriteJournal
from skillcell_server.policy.fates import Fate

_ANSWER_SECONDS = 15
_LEAVING_SECONDS = 2
_MAX_FOLLOWED = 1000
_MAX_WARNINGS = 50
_CHECK = "Check whether it took effect"


@dataclass
class _Sent:
    entry: JournalEntry
    tab: str
    was_held: bool
    due: float
    is_awaited: bool = True


class Deliveries:
    def __init__(self, journal: WriteJournal, warn: Callable[[str], None]) -> None:
        self._journal, self._tell = journal, warn
        self._sent: deque[_Sent] = deque(maxlen=_MAX_FOLLOWED)
        self._lost: list[JournalEntry] = []  # Approved, and not yet reported.
        self._failures: dict[tuple[str, str], SkillcellError] = {}  # Until that endpoint gets a write.
        self._warnings = 0

    @property
    def has_news(self) -> bool:
        return bool(self._lost) or any(one.was_held and one.is_awaited for one in self._sent)

    def sent(self, entry: JournalEntry, tab: str, *, was_held: bool) -> None:
        self._sent.append(_Sent(entry, tab, was_held, time.monotonic() + _ANSWER_SECONDS))
        self._failures.pop(_endpoint(entry), None)

    def given_up(self, entry: JournalEntry, fate: Fate) -> None:
        if fate is Fate.APPROVED:
            self._lost.append(entry)
        else:
            self._warn(entry, "was not sent: the page gave it up first")

    def cut_off(self, entry: JournalEntry) -> None:
        self._warn(entry, "was not sent: the session ended while it was held")

    def failed(self, entry: JournalEntry) -> None:
        self._warn(entry, f"was allowed, but the request failed. {_CHECK}")

    def warn_against_repeating(self, command: str, position: int) -> None:
        """For a command that has failed."""
        for one in reversed(self._sent):
            if (one.entry.command, one.entry.position) == (command, position):
                self._warn(one.entry, f"was sent, although `{command}` failed. {_CHECK} before you try again")
                return

    def tab_is_leaving(self, tab: str) -> None:
        """The browser does not say when it cancels a page's requests, so their answers may never come."""
        for one in self._sent:
            if one.tab == tab and not one.entry.is_navigation:
                one.due = min(one.due, time.monotonic() + _LEAVING_SECONDS)

    async def wait_for_site(self, *, held_only: bool) -> bool:
        """True if there was a write to wait for."""
        awaited = [one for one in self._sent if one.is_awaited and (one.was_held or not held_only)]
        for one in awaited:
            if not await self._journal.answered([one.entry], max(0, one.due - time.monotonic())):
                self._warn(one.entry, f"was allowed, but no answer came from the site. {_CHECK}")
            one.is_awaited = False
        return bool(awaited)

    def report_lost(self) -> None:
        """Raises if the page gave up an approved write, unless its command's work went all the same."""
        lost, self._lost, errors = self._lost, [], []
        for entry in lost:
            others = [one.entry for one in self._sent if _stands_in(one.entry, entry)]
            if others:
                went = " ".join(_endpoint(others[-1]))
                self._warn(entry, f"was not sent: the page gave it up while it was held. {went} was sent")
                continue
            message = f"{entry.method} {entry.shown_url} was not sent: the page gave it up while it was held"
            hint = "see in `skillcell logs` what was sent, then try again. A declared write is not held"
            errors.append(SkillcellError(Reason.TARGET_CHANGED, message, hint))
            self._failures[_endpoint(entry)] = errors[-1]
        if errors:
            raise errors[0]

    def require_none_lost(self) -> None:
        """A script may have caught the error. That is fine only if it then sent the write."""
        for error in self._failures.values():
            raise error

    def _warn(self, entry: JournalEntry, what: str) -> None:
        self._warnings += 1
        if self._warnings <= _MAX_WARNINGS:
            self._tell(f"{entry.method} {entry.shown_url} {what}")
        elif self._warnings == _MAX_WARNINGS + 1:
            self._tell("Further warnings about writes are left out. `skillcell logs` lists each write")


def _endpoint(entry: JournalEntry) -> tuple[str, str]:
    return entry.method, entry.shown_url


def _stands_in(sent: JournalEntry, lost: JournalEntry) -> bool:
    """Whether repeating the command would send something twice. A heartbeat is no stand-in for a form."""
    if _endpoint(sent) == _endpoint(lost) and sent.number > lost.number:
        return True
    same_command = bool(lost.command) and (sent.command, sent.position) == (lost.command, lost.position)
    return same_command and (sent.is_navigation or not lost.is_navigation)
