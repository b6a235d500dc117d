"""One session's guard: gathers the facts about each write, and hands it to the outlet."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import WebContext
from skillcell_server.browser.guard.held_writes import HeldWrites
from skillcell_server.browser.guard.outlet import WriteOutlet
from skillcell_server.browser.guard.tab_pages import TabPages
from skillcell_server.browser.guard.touched import TouchedPages
from skillcell_server.browser.network.interception import OnAnswer, Outgoing, PausedRequest, Send
from skillcell_server.browser.network.journal import JournalEntry, WriteJournal
from skillcell_server.browser.page.tabs import Tabs
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.fates import WriteFacts
from skillcell_server.policy.sites import shown_url
from skillcell_server.policy.write import Write
from skillcell_server.secrets.redaction import Redactor

_BEACONS = ("Ping", "CSPViolationReport")


@dataclass
class RunningCommand:
    name: str
    position: int
    navigates: bool = False
    approved_at_gate: Callable[[], Sequence[str]] = tuple
    acts: bool = False
    own_request: str | None = None
    """The network id of the first page that a navigating command asked for."""


class RequestGuard:
    def __init__(
        self,
        guarded: WebContext,
        tabs: Tabs | None,
        held: HeldWrites,
        redactor: Redactor,
        on_write: Callable[[JournalEntry], None],
        warn: Callable[[str], None],
    ) -> None:
        self.journal = WriteJournal()
        self.touched = TouchedPages()
        self.outlet = WriteOutlet(guarded.network, tabs, held, self.journal, redactor, on_write, warn)
        self._guarded, self._tabs, self._held = guarded, tabs, held
        self._redactor = redactor
        self._command: RunningCommand | None = None
        self._position = -1
        self._pages = None if tabs is None else TabPages(tabs)
        guarded.network.guard = self

    @contextmanager
    def during(self, command: RunningCommand) -> Iterator[None]:
        outer, self._command, self._position = self._command, command, command.position
        try:
            yield
        except BaseException:
            if command.acts:
                self.outlet.deliveries.warn_against_repeating(command.name, command.position)
            raise
        finally:
            self._command = outer

    async def page_requested(self, request: PausedRequest) -> None:
        assert self._pages  # Only a browser pauses requests.
        command = self._command
        if command and command.navigates and command.own_request is None:
            command.own_request = request.network_id
        self._pages.requested(request)
        self.outlet.deliveries.tab_is_leaving(request.sender.tab)
        by_action = bool(command and command.acts)
        await self.touched.page_requested(request, by_command=self._is_own(request), by_action=by_action)

    async def judge_write(self, outgoing: Outgoing, request: PausedRequest, send: Send) -> None:
        assert self._pages
        write = outgoing.write
        if await self.outlet.send_if_by_person(write, request, send):
            return
        facts = self._facts_now(by_command=self._is_own(request), is_beacon=request.kind in _BEACONS)
        page_url = self._pages.of(request)
        # A page that is unloading shares its tab with the next, but still names its own origin.
        origin = request.origin if request.origin.startswith("http") and request.sender.is_tab else page_url
        own_site = len({registrable_domain(url) for url in (write.url, page_url, origin)}) == 1

        async def learn() -> WriteFacts:
            touched = facts.after_script or await self.touched.is_touched(request, write.data)
            repeats = self.outlet.is_repeat(outgoing)
            may_matter = self._guarded.network.is_guarded and not own_site and (repeats or not touched)
            has_cookies = not may_matter or await self._has_cookies(write.url)
            return replace(
                facts, touched=touched, repeats_untouched=repeats, own_site=own_site, has_cookies=has_cookies
            )

        entry = self._note(write, page_url, is_navigation=request.kind == "Document")
        learning = asyncio.create_task(learn())
        if not self._guarded.network.is_guarded:  # The facts are only for the journal, so it need not wait.
            send = _already(await send(partial(self.journal.note_answer, entry)))
        await self.outlet.carry_out(outgoing, entry, learning, send, request.sender.tab)

    async def judge_own(self, outgoing: Outgoing, *, by_fetch: bool) -> OnAnswer:
        """For a request that the server sends for a command. Returns what to call with the site's answer."""
        tab = None if self._tabs is None else self._tabs.active
        write, page_url = outgoing.write, tab.page.url if tab else ""
        # With no browser there is no page, and every request goes to one of the skill's own hosts.
        own_site = self._tabs is None or registrable_domain(write.url) == registrable_domain(page_url)
        facts = replace(
            self._facts_now(by_command=True, is_beacon=False), by_fetch=by_fetch, own_site=own_site
        )

        async def learn() -> WriteFacts:
            return facts

        entry = self._note(write, page_url, is_navigation=False)
        await self.outlet.carry_out(outgoing, entry, learn(), _already(True), "")
        if not entry.fate.goes:
            raise self._held.refusal or SkillcellError(
                Reason.APPROVAL_DENIED,
                f"{write.method} {entry.shown_url} was not sent, since its endpoint is blocked",
                "remove the `block` line from `writes:`, or the block from `skillcell grants`",
            )
        return partial(self.journal.note_answer, entry)

    def _is_own(self, request: PausedRequest) -> bool:
        return bool(self._command and request.is_page and self._command.own_request == request.network_id)

    def _facts_now(self, *, by_command: bool, is_beacon: bool) -> WriteFacts:
        return WriteFacts(
            after_script=self._guarded.network.after_script,
            by_command=by_command,
            is_beacon=is_beacon,
            during_command=self._command is not None,
            yes_at_gate=bool(self._command and self._command.approved_at_gate()),
            replay=self._guarded.network.playback is not None,
        )

    def _note(self, write: Write, page_url: str, *, is_navigation: bool) -> JournalEntry:
        hide, command = self._redactor.text, self._command.name if self._command else ""
        entry = JournalEntry(write, write.method, shown_url(hide(write.url)), hide(page_url), command)
        entry.position, entry.is_navigation = self._position, is_navigation
        self.journal.add(entry)
        return entry

    async def _has_cookies(self, url: str) -> bool:
        with suppress(PlaywrightError):
            domains = {cookie["domain"].lstrip(".") for cookie in await self._guarded.jar.cookies()}
            return registrable_domain(url) in map(registrable_domain, domains)
        return True


def _already(sent: bool) -> Send:
    async def send(_on_answer: OnAnswer | None) -> bool:
        return sent

    return send
