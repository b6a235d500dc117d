"""What `fetch` and `download` work with. None of it needs a browser; `call` adds what does."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillcell_server.browser.commands.command import Files
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.browser.commands.syntax import Arguments
from skillcell_server.browser.engine import WebContext
from skillcell_server.browser.gate.gatekeeper import Gatekeeper
from skillcell_server.browser.guard.held_writes import HeldWrites
from skillcell_server.browser.guard.request_guard import RequestGuard
from skillcell_server.browser.outcomes.choices import ChosenValue
from skillcell_server.browser.outcomes.latest_action import LatestAction
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.browser.page.tabs import Tabs
from skillcell_server.secrets.redaction import Redactor


class SessionState:
    def __init__(self, guarded: WebContext, options: SessionOptions) -> None:
        self.guarded = guarded
        self.options = options
        self.redactor = Redactor(secret.value for secret in options.secrets.values())
        self.deadline = Deadline(options.command_seconds)
        self.gatekeeper = Gatekeeper(
            options.gate, options.approve, self.deadline, self.redactor, confirm_each=options.confirm_each
        )
        held, tabs = HeldWrites(options.approve_write, self.deadline), self._open_tabs()
        self.guard = RequestGuard(guarded, tabs, held, self.redactor, options.on_write, options.warn)
        self.journal = self.guard.journal
        self.action = LatestAction()
        self._latest_url, self._latest_status = "", 0

    @property
    def url(self) -> str:
        """Of the latest answer to `fetch`."""
        return self._latest_url

    @property
    def status(self) -> int:
        """The HTTP status with which `url` came. Zero if that is not known."""
        return self._latest_status

    def arrived(self, url: str, status: int = 0) -> None:
        self._latest_url, self._latest_status = url, status
        self.options.on_page(self.redactor.text(url))

    async def failure_screenshot(self, hiding: Sequence[str] = ()) -> bytes | None:
        return None

    def _open_tabs(self) -> Tabs | None:
        return None


@dataclass
class StepNotes:
    """What a handler learned that a skill written from this step will need."""

    clicked_link: bool = False
    needs_write: bool = False
    """A command that reads had, or may have, a button to press."""
    password_field: str | None = None
    """The field's name, if a password was typed."""
    fetched: tuple[str, str] | None = None
    """The URL that `fetch` asked for, and the one that answered."""
    status: int = 0
    """The HTTP status of what the command fetched, or of the page that it led to."""
    choice: ChosenValue | None = None
    timer_ms: int = 0
    """The delay of a long timer that brought some of `extract`'s rows."""
    by_socket: bool = False
    opened: str | None = None
    """The URL that a navigating command named."""


class HttpCall:
    def __init__(self, name: str, args: Arguments, files: Files, state: SessionState) -> None:
        self.name, self.args, self.files, self.state = name, args, files, state
        self.notes = StepNotes()

    def session_headers(self, url: str) -> dict[str, str]:
        """What earlier commands have added to each request."""
        return {}

    async def pass_gate(self, name: str) -> None:
        """For a write of the command's own. Returns when it may go on to the request guard."""
        if causes := self.state.gatekeeper.causes(None):
            await self.state.gatekeeper.ask(self.name, name, self.state.url, causes, b"")

    def warn(self, message: str) -> None:
        self.state.options.warn(self.state.redactor.text(message))

    async def save(self, path: str, data: bytes) -> str:
        with self.state.deadline.paused():
            return await self.files.write(path, data)
