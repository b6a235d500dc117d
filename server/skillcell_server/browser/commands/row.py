"""A command's row in the table. It says what the command does, and its guards follow from that."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import Protocol

from skillcell_server.browser.commands.call import ActionCall, Call
from skillcell_server.browser.commands.http_call import HttpCall
from skillcell_server.browser.commands.syntax import Arguments, Syntax
from skillcell_server.browser.engine.fetch import Fetched, FetchRequest
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.scopes import Scope


@dataclass(frozen=True)
class Reads:
    handler: Callable[[Call], Awaitable[str]]


@dataclass(frozen=True)
class Configures:
    """Changes a setting of the session."""

    handler: Callable[[Call], Awaitable[str]]


@dataclass(frozen=True)
class Navigates:
    """Its `URL` argument, if it has one, must be on the session's sites."""

    handler: Callable[[Call], Awaitable[str]]
    resends_form: bool = False
    """It may send the page's form a second time, which the gate holds."""


@dataclass(frozen=True)
class Acts:
    """Its handler reaches the page only through the gate."""

    handler: Callable[[ActionCall], Awaitable[str]]


@dataclass(frozen=True)
class RunsScript(Acts):
    """Acts by running the caller's JavaScript in the page."""


SendRequest = Callable[[FetchRequest], Awaitable[Fetched]]


@dataclass(frozen=True)
class Sends:
    """Sends a request of its own to its `URL`, with a browser or without. A write is judged on its way."""

    handler: Callable[[HttpCall, SendRequest], Awaitable[str]]


class Perform(Protocol):
    async def __call__(self, name: str, *args: str, tab: Tab | None = None) -> str: ...


@dataclass(frozen=True)
class Composes:
    """Reads, and navigates or acts only by other commands. Each meets its own guards, scope included."""

    handler: Callable[[Call, Perform], Awaitable[str]]


HandOver = Callable[[str], Awaitable[None]]
"""Shows a person the message and the page, and returns when they are done."""


@dataclass(frozen=True)
class HandsOff:
    """A person acts in its place, so nothing that the page sends is put down to the command."""

    handler: Callable[[Call, HandOver], Awaitable[str]]


Does = Reads | Configures | Navigates | Acts | Sends | Composes | HandsOff


class Trait(Flag):
    NONE = 0
    ENVELOPE = auto()
    """The reply is wrapped as untrusted."""
    QUOTES_PAGE = auto()
    LOOKS_ONLY = auto()
    """Nothing that follows depends on it."""
    JSON = auto()
    DATA_URL = auto()
    """The reply may be base64, of an image or of bytes that were redacted before they were encoded."""
    ALL_TABS = auto()
    """The reply is about every tab, and not about the frame that the session has entered."""
    NO_ERROR_PAGE = auto()
    """When its site is unreachable, the tab does not go to Chromium's error page."""


class Row:
    def __init__(
        self,
        scope: Scope,
        usage: str,
        does: Does,
        summary: str,
        traits: Trait = Trait.NONE,
        typed: tuple[str, ...] = (),
        aliases: tuple[str, ...] = (),
        with_arguments: Does | None = None,
        has_no_flags: Callable[[Sequence[str]], bool] | None = None,
        without_browser: Callable[[HttpCall], Awaitable[str]] | None = None,
    ) -> None:
        """`typed` names the arguments that the audit log leaves out.

        `with_arguments` is for a command that does something else once it is given any.
        `has_no_flags` spots the calls that were valid before the command had flags.
        `without_browser` is its handler under `browser: false`, if it reads and can do so there.
        """
        self.syntax = Syntax(usage, has_no_flags)
        self.without_browser = without_browser
        self.needs_browser = not (without_browser or isinstance(does, Sends))
        self.name = self.syntax.name
        self.scope, self.does, self.summary = scope, does, summary
        self.traits, self.typed, self.aliases, self.with_arguments = traits, typed, aliases, with_arguments

    def does_given(self, args: Arguments) -> Does:
        return self.with_arguments if self.with_arguments and args.given else self.does
