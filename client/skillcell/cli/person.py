"""Questions to the person at the terminal, in English or Portuguese."""

from __future__ import annotations

import os
import select
from collections.abc import Mapping
from contextlib import suppress

from skillcell.cli.console import STDIN, Console
from skillcell.errors import Reason, SkillcellError

# Either language's word counts, whatever the locale. Anything else is a no.
_YES = frozenset({"y", "yes", "ok", "s", "sim"})


def language_of(environ: Mapping[str, str]) -> str:
    """Follow the locale variables in POSIX's order to "pt" or "en"."""
    locale = next(filter(None, map(environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    return "pt" if locale.lower().replace("-", "_").partition(".")[0].partition("_")[0] == "pt" else "en"


def is_yes(answer: str) -> bool:
    return answer.strip().rstrip(".!").lower() in _YES


class Person:
    def __init__(self, console: Console, environ: Mapping[str, str], keyboard: int = STDIN) -> None:
        self._console = console
        self._keyboard = keyboard
        self.language = language_of(environ)

    @property
    def at_terminal(self) -> bool:
        return os.isatty(self._keyboard)

    @property
    def can_be_interrupted(self) -> bool:
        """Whether a question that comes up in mid-run would be seen, and could be answered."""
        try:
            return self._console.err_is_terminal and os.tcgetpgrp(self._keyboard) == os.getpgrp()
        except OSError:  # not our controlling terminal, so there is no background to be in
            return self._console.err_is_terminal and self.at_terminal

    def words(self, english: str, portuguese: str) -> str:
        return portuguese if self.language == "pt" else english

    def confirm(self, english: str, portuguese: str, *, yes: bool = False) -> None:
        """Return on a yes, or at once when `--yes` gave it. Raise otherwise."""
        if yes:
            return
        if not self.at_terminal:
            raise SkillcellError(
                Reason.APPROVAL_NEEDED,
                f"There is no terminal at which to ask: {english}",
                "Pass --yes if the decision is yours; if not, ask your user to run this command",
            )
        if not is_yes(self.ask(f"{self.words(english, portuguese)} {self.words('[y/N]', '[s/N]')} ") or ""):
            raise SkillcellError(
                Reason.APPROVAL_DENIED,
                self.words("not confirmed, so nothing was changed", "não confirmado; nada foi alterado"),
            )

    def ask(self, question: str, withdrawn: int | None = None) -> str | None:
        """Read one line. None means that input ended, or that `withdrawn` became readable first."""
        self._console.say(question, end="", strong=True)
        ready, _, _ = select.select([self._keyboard, *([] if withdrawn is None else [withdrawn])], [], [])
        line = b""
        if withdrawn not in ready:
            with suppress(OSError):
                line = os.read(self._keyboard, 4096)
        if not line.endswith(b"\n"):
            self._console.say()
        return line.decode(errors="replace") or None

    def forget_typed(self) -> None:
        """Drop what was typed ahead: it cannot be the answer to a question that nobody has seen."""
        import termios

        with suppress(termios.error):
            termios.tcflush(self._keyboard, termios.TCIFLUSH)
