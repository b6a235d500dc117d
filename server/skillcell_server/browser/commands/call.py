"""What a command's handler works with."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator

from skillcell.fetched.headings import SeenHeadings
from skillcell_server.browser.commands.command import Files
from skillcell_server.browser.commands.http_call import HttpCall, SessionState, StepNotes
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.browser.commands.syntax import Arguments
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.engine.keyboard import Keyboard
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.gate.actor import Actor
from skillcell_server.browser.gate.dialogs import Dialogs
from skillcell_server.browser.page.action_waiter import ActionWaiter
from skillcell_server.browser.page.blocked_requests import BlockedRequests
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.browser.page.finder import TargetFinder
from skillcell_server.browser.page.http_logins import HttpLogins
from skillcell_server.browser.page.network_changes import NetworkChanges
from skillcell_server.browser.page.overrides import Overrides
from skillcell_server.browser.page.patience import once_there
from skillcell_server.browser.page.pending_requests import PendingRequests
from skillcell_server.browser.page.request_log import RequestLog
from skillcell_server.browser.page.secret_guard import SecretGuard
from skillcell_server.browser.page.started_downloads import StartedDownloads
from skillcell_server.browser.page.tab import Tab
from skillcell_server.browser.page.tabs import Tabs
from skillcell_server.browser.page.wall_watch import WallWatch
from skillcell_server.secrets.marking import JsonText
from skillcell_server.secrets.redaction import Redactor
from skillcell_server.secrets.secret import Secret

_FAILURE_SCREENSHOT_MS = 3000

_T = TypeVar("_T")


class PageState(SessionState):
    """The parts of a session. Making them costs no round trip to the browser."""

    guarded: GuardedContext

    def __init__(self, guarded: GuardedContext, options: SessionOptions) -> None:
        super().__init__(guarded, options)
        context = guarded.context
        self.dialogs = Dialogs(context, self.gatekeeper, options.may_write)
        self.waiter = ActionWaiter(guarded, self.deadline)
        self.downloads = StartedDownloads(guarded)
        self.network_changes = NetworkChanges(context)
        self.overrides = Overrides(guarded.sites)
        self.request_log = RequestLog(context, guarded.sites, options.max_reply_bytes)
        self.blocked = BlockedRequests(context, guarded.sites, guarded.network.is_out_of_reach)
        self.logins = HttpLogins()
        self.pending = PendingRequests(context)
        self.walls = WallWatch(context)
        self.shows_typing = False
        """A page may show what a person has typed, and it has not been masked yet."""
        self.typed_in: list[Frame] = []
        """The frames that may still have a document into which a person typed."""
        self.extracted: tuple[dict[str, Any], str] | None = None
        """The latest result of `extract` or `details`, and its page's URL."""
        self.headings = SeenHeadings()
        self.stale_because = ""
        """Set if the last `extract` read rows that a failed request should have replaced."""

    @property
    def url(self) -> str:
        """The active tab's."""
        return tab.page.url if (tab := self.tabs.active) else ""

    @property
    def status(self) -> int:
        return tab.status if (tab := self.tabs.active) else 0

    async def failure_screenshot(self, hiding: Sequence[str] = ()) -> bytes | None:
        """A PNG of the active tab, unless it is blank or cannot be drawn."""
        with suppress(PlaywrightError):
            if (tab := self.tabs.active) and tab.page.url != "about:blank" and not self.shows_typing:
                async with self.secrets.hidden(tab.page, hiding):
                    return await tab.page.screenshot(caret="initial", timeout=_FAILURE_SCREENSHOT_MS)
        return None

    def actor(self, action: str, tab: Tab) -> Actor:
        finder = TargetFinder(action, tab, self.waiter, self.pending, self.options.element_seconds)
        return Actor(finder, self.gatekeeper, self.dialogs)

    def _open_tabs(self) -> Tabs:
        guarded, options = self.guarded, self.options
        self.secrets = SecretGuard(options.secrets.values(), self.redactor, guarded.sites)
        self.tabs = Tabs(
            guarded.context,
            guarded.page,
            guarded.sites,
            options.max_tabs,
            self.arrived,
            self.secrets,
            options.warn,
        )
        return self.tabs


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


class Call(HttpCall):
    """For a handler that reads, navigates or configures. A test checks that none of them acts."""

    state: PageState

    def __init__(self, name: str, args: Arguments, files: Files, tab: Tab, state: PageState) -> None:
        super().__init__(name, args, files, state)
        self.tab = tab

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

    def session_headers(self, url: str) -> dict[str, str]:
        overrides = self.state.overrides
        agent = {"user-agent": overrides.user_agent} if overrides.user_agent else {}
        return agent | self.state.logins.header_for(url) | overrides.headers

    async def pass_gate(self, name: str) -> None:
        await self.state.actor(self.name, self.tab).on_page(name)

    async def element(self, selector: str) -> Locator:
        """Exactly one element, waited for."""

        async def attached(element: Locator, timeout_ms: float) -> Locator:
            await element.wait_for(state="attached", timeout=timeout_ms)
            return element

        return await self.once_there(selector, attached)

    async def once_there(self, selector: str, use: Callable[[Locator, float], Awaitable[_T]]) -> _T:
        """`use` is a Playwright call that waits for the element, given a timeout in milliseconds."""
        element, seconds = await self.tab.locate(selector), self.state.options.element_seconds
        return await once_there(self.name, selector, element, partial(use, element), seconds)

    async def scope(self, selector: str | None) -> Frame | Locator:
        return self.tab.frame if selector is None else await self.element(selector)

    async def passwords(self) -> list[str]:
        """What the frame's password fields hold, whoever typed it."""
        return list(await ask(self.tab.frame, "passwords"))


def as_json(document: object, *, own_keys: bool = False) -> str:
    """`own_keys` says that no key or number is a page's text, so that redaction leaves them alone."""
    return JsonText(document, own_keys=own_keys)
