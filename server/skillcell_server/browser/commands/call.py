"""What a command's handler works with."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator
from playwright.async_api import TimeoutError as PlaywrightTimeout

from skillcell_server.browser.commands.command import Files
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.browser.commands.syntax import Arguments
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.engine.keyboard import Keyboard
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.gate.actor import Actor
from skillcell_server.browser.gate.dialogs import Dialogs
from skillcell_server.browser.gate.gatekeeper import Gatekeeper
from skillcell_server.browser.guard.held_writes import HeldWrites
from skillcell_server.browser.guard.request_guard import RequestGuard
from skillcell_server.browser.outcomes.latest_action import LatestAction
from skillcell_server.browser.page.action_waiter import ActionWaiter
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.browser.page.failures import element_missing
from skillcell_server.browser.page.finder import TargetFinder
from skillcell_server.browser.page.http_logins import HttpLogins
from skillcell_server.browser.page.network_changes import NetworkChanges
from skillcell_server.browser.page.overrides import Overrides
from skillcell_server.browser.page.pending_requests import PendingRequests
from skillcell_server.browser.page.request_log import RequestLog
from skillcell_server.browser.page.secret_guard import SecretGuard
from skillcell_server.browser.page.started_downloads import StartedDownloads
from skillcell_server.browser.page.tabs import Tab, Tabs
from skillcell_server.secrets.marking import JsonText
from skillcell_server.secrets.redaction import Redactor
from skillcell_server.secrets.secret import Secret

_FAILURE_SCREENSHOT_MS = 3000


class PageState:
    """The parts of a session. Making them costs no round trip to the browser."""

    def __init__(self, guarded: GuardedContext, options: SessionOptions) -> None:
        context = guarded.context
        self.guarded = guarded
        self.options = options
        self.redactor = Redactor(secret.value for secret in options.secrets.values())
        self.deadline = Deadline(options.command_seconds)
        self.secrets = SecretGuard(options.secrets.values(), self.redactor, guarded.sites)
        self.tabs = Tabs(
            context,
            guarded.page,
            guarded.sites,
            options.max_tabs,
            self._report_page,
            self.secrets,
            options.warn,
        )
        self.gatekeeper = Gatekeeper(
            options.gate, options.approve, self.deadline, self.redactor, confirm_each=options.confirm_each
        )
        self.dialogs = Dialogs(context, self.gatekeeper, options.may_write)
        self.waiter = ActionWaiter(guarded, self.deadline)
        self.downloads = StartedDownloads(guarded)
        self.network_changes = NetworkChanges(context)
        self.overrides = Overrides(guarded.sites)
        self.request_log = RequestLog(context, guarded.sites, options.max_reply_bytes)
        held = HeldWrites(options.approve_write, self.deadline)
        self.guard = RequestGuard(guarded, self.tabs, held, self.redactor, options.on_write, options.warn)
        self.journal = self.guard.journal
        self.logins = HttpLogins()
        self.pending = PendingRequests(context)
        self.action = LatestAction()
        self.extracted: tuple[dict[str, Any], str] | None = None
        """The latest result of `extract` or `details`, and its page's URL."""
        self.stale_because = ""
        """Set if the last `extract` read rows that a failed request should have replaced."""

    @property
    def url(self) -> str:
        """The active tab's."""
        return tab.page.url if (tab := self.tabs.active) else ""

    async def failure_screenshot(self) -> bytes | None:
        """A PNG of the active tab, unless it is blank or cannot be drawn."""
        with suppress(PlaywrightError):
            if (tab := self.tabs.active) and tab.page.url != "about:blank":
                async with self.secrets.hidden(tab.page):
                    return await tab.page.screenshot(caret="initial", timeout=_FAILURE_SCREENSHOT_MS)
        return None

    def actor(self, action: str, tab: Tab) -> Actor:
        finder = TargetFinder(action, tab, self.waiter, self.pending, self.options.element_seconds)
        return Actor(finder, self.gatekeeper, self.dialogs)

    def _report_page(self, url: str) -> None:
        self.options.on_page(self.redactor.text(url))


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


@dataclass(frozen=True)
class ActionCall:
    """For a handler that acts or runs script. It holds no page: only `actor` hands one out, once judged."""

    args: Arguments
    files: Files
    actor: Actor
    waiter: ActionWaiter
    warn: Callable[[str], None]
    deadline: Deadline
    redactor: Redactor
    secrets: Mapping[str, Secret]
    secret_guard: SecretGuard
    notes: StepNotes
    keyboard: Keyboard


@dataclass
class Call:
    """For a handler that reads, navigates or configures. It has no way to act."""

    name: str
    args: Arguments
    files: Files
    tab: Tab
    state: PageState
    notes: StepNotes = field(default_factory=StepNotes)

    def behind_gate(self) -> ActionCall:
        state = self.state
        return ActionCall(
            self.args,
            self.files,
            state.actor(self.name, self.tab),
            state.waiter,
            state.options.warn,
            state.deadline,
            state.redactor,
            state.options.secrets,
            state.secrets,
            self.notes,
            state.guarded.keyboard,
        )

    def warn(self, message: str) -> None:
        self.state.options.warn(self.state.redactor.text(message))

    async def element(self, selector: str) -> Locator:
        """Exactly one element, waited for."""
        element = await self.tab.locate(selector)
        with self.waiting_for(selector) as timeout_ms:
            await element.wait_for(state="attached", timeout=timeout_ms)
        return element

    @contextmanager
    def waiting_for(self, selector: str) -> Iterator[float]:
        """Yields the timeout for a Playwright call that waits for the element by itself."""
        seconds = self.state.options.element_seconds
        try:
            yield seconds * 1000
        except PlaywrightTimeout:
            raise element_missing(self.name, selector, seconds) from None

    async def scope(self, selector: str | None) -> Frame | Locator:
        return self.tab.frame if selector is None else await self.element(selector)

    async def passwords(self) -> list[str]:
        """What the frame's password fields hold, whoever typed it."""
        return list(await ask(self.tab.frame, "passwords"))

    async def save(self, path: str, data: bytes) -> str:
        with self.state.deadline.paused():
            return await self.files.write(path, data)


def as_json(document: object, *, own_keys: bool = False) -> str:
    """`own_keys` says that no key or number is a page's text, so that redaction leaves them alone."""
    return JsonText(document, own_keys=own_keys)
