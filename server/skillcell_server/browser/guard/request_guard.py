"""One session's guard: gathers the facts about each write, and lets it out only if its fate says so."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import urljoin

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import WebContext
from skillcell_server.browser.guard.deliveries import Deliveries
from skillcell_server.browser.guard.held_writes import HeldWrites
from skillcell_server.browser.guard.pictures import picture_of_sender
from skillcell_server.browser.guard.questions import as_question
from skillcell_server.browser.guard.tab_pages import TabPages
from skillcell_server.browser.guard.touched import TouchedPages
from skillcell_server.browser.network.interception import OnAnswer, Outgoing, PausedRequest, Send
from skillcell_server.browser.network.journal import JournalEntry, WriteJournal
from skillcell_server.browser.page.tabs import Tabs
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.fates import Fate, WriteFacts, fate_of
from skillcell_server.policy.sites import shown_url
from skillcell_server.policy.write import Write
from skillcell_server.secrets.redaction import Redactor

_BEACONS = ("Ping", "CSPViolationReport")
# These change from one request to the next, and say nothing about what it does.
_INCIDENTAL_HEADER = re.compile(
    r"cookie|referer|authorization|content-type|baggage|newrelic|sec-.*|x-(b3|datadog)-.*"
    r"|.*(csrf|xsrf|trace|nonce|timestamp|(request|correlation)-?id).*"
)
_MAX_REPEATABLE = 1000
_MAX_ROUNDS = 10
_MEANT = (Fate.DECLARED, Fate.GATE, Fate.APPROVED, Fate.GRANTED)  # The rest is a page's own traffic.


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
        self.times_held = 0
        self._guarded, self._tabs, self._held = guarded, tabs, held
        self._redactor, self._on_write = redactor, on_write
        self._command: RunningCommand | None = None
        self._position = -1
        self._repeatable: set[bytes] = set()
        self._judging: set[asyncio.Task[None]] = set()
        self._deliveries = Deliveries(self.journal, warn)
        self._refused: SkillcellError | None = None
        self._closed = False
        self._unseen: Collection[str] | None = None  # Unless a person is at work.
        self._pages = None if tabs is None else TabPages(tabs)
        guarded.network.guard = self

    @property
    def is_waiting(self) -> bool:
        """Whether `wait_for_answers` has anything to do. An unguarded session's writes hold nothing up."""
        judging = self._judging and self._guarded.network.is_guarded
        return bool(judging or self._deliveries.has_news or self._held.refusal)

    @contextmanager
    def during(self, command: RunningCommand) -> Iterator[None]:
        outer, self._command, self._position = self._command, command, command.position
        try:
            yield
        except BaseException:
            if command.acts:
                self._deliveries.warn_against_repeating(command.name, command.position)
            raise
        finally:
            self._command = outer

    @contextmanager
    def lifted(self, *, but_for: Collection[str]) -> Iterator[None]:
        """For what a person does. Of their writes, only the method and the site are kept.

        `but_for` are the tabs that they cannot see. A worker that has no tab stays guarded too.
        """
        self._unseen = {*but_for, ""}
        try:
            yield
        finally:
            self._unseen = None

    async def wait_for_answers(self) -> bool:
        """Waits for the person, and then for the site. Raises a refusal. True if a held write went."""
        went = False
        for _ in range(_MAX_ROUNDS):  # A page that polls under a grant always has another write.
            while self._judging and self._guarded.network.is_guarded:
                await asyncio.wait(self._judging)
            if not await self._deliveries.wait_for_site(held_only=True):
                break
            went = True
        if refusal := self._held.refusal:
            self._held.refusal, self._refused = None, self._refused or refusal
            raise refusal
        self._deliveries.report_lost()
        return went

    async def finish(self) -> None:
        """At a run's end, which cuts the network. A refusal counts even if the script ignored it."""
        await self.wait_for_answers()
        await self._deliveries.wait_for_site(held_only=False)
        await self.wait_for_answers()  # For what was held meanwhile.
        if self._refused:
            raise self._refused
        self._deliveries.require_none_lost()

    async def close(self) -> None:
        self._closed = True
        for task in self._judging:
            task.cancel()
        if self._judging:
            await asyncio.wait(self._judging)

    async def page_requested(self, request: PausedRequest) -> None:
        assert self._pages  # Only a browser pauses requests.
        command = self._command
        if command and command.navigates and command.own_request is None:
            command.own_request = request.network_id
        self._pages.requested(request)
        self._deliveries.tab_is_leaving(request.sender.tab)
        by_action = bool(command and command.acts)
        await self.touched.page_requested(request, by_command=self._is_own(request), by_action=by_action)

    async def judge_write(self, outgoing: Outgoing, request: PausedRequest, send: Send) -> None:
        assert self._pages
        write = outgoing.write
        if self._unseen is not None and request.sender.tab not in self._unseen:
            if await send(None):
                self._on_write(JournalEntry(None, request.method, urljoin(write.url, "/"), fate=Fate.PERSON))
            return
        facts = self._facts_now(by_command=self._is_own(request), is_beacon=request.kind in _BEACONS)
        page_url = self._pages.of(request)
        # A page that is unloading shares its tab with the next, but still names its own origin.
        origin = request.origin if request.origin.startswith("http") and request.sender.is_tab else page_url
        own_site = len({registrable_domain(url) for url in (write.url, page_url, origin)}) == 1

        async def learn() -> WriteFacts:
            touched = facts.after_script or await self.touched.is_touched(request, write.data)
            repeats = _fingerprint(outgoing) in self._repeatable
            may_matter = self._guarded.network.is_guarded and not own_site and (repeats or not touched)
            has_cookies = not may_matter or await self._has_cookies(write.url)
            return replace(
                facts, touched=touched, repeats_untouched=repeats, own_site=own_site, has_cookies=has_cookies
            )

        entry = self._note(write, page_url, is_navigation=request.kind == "Document")
        learning = asyncio.create_task(learn())
        if not self._guarded.network.is_guarded:  # The facts are only for the journal, so it need not wait.
            send = _already(await send(partial(self.journal.note_answer, entry)))
        await self._carry_out(outgoing, entry, learning, send, request.sender.tab)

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
        await self._carry_out(outgoing, entry, learn(), _already(True), "")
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

    async def _carry_out(
        self, outgoing: Outgoing, entry: JournalEntry, facts: Awaitable[WriteFacts], send: Send, tab: str
    ) -> None:
        """In a task of its own, which the next command can wait for and the session's end can cancel."""

        async def judge() -> None:
            fate = Fate.ABANDONED
            try:
                fate = await self._decide_and_send(outgoing, entry, await facts, send, tab)
            finally:
                self.journal.note_fate(entry, fate)
                self._on_write(entry)

        task = asyncio.create_task(judge())
        self._judging.add(task)
        task.add_done_callback(self._judging.discard)
        await task

    async def _decide_and_send(
        self, outgoing: Outgoing, entry: JournalEntry, facts: WriteFacts, send: Send, tab: str
    ) -> Fate:
        write, rules = outgoing.write, self._guarded.network.rules.guard
        entry.touched, entry.own_site, entry.is_beacon = facts.touched, facts.own_site, facts.is_beacon
        fate = fate_of(write, facts, rules)
        if fate is Fate.UNTOUCHED and outgoing.body_known and len(self._repeatable) < _MAX_REPEATABLE:
            self._repeatable.add(_fingerprint(outgoing))
        if (was_held := fate is Fate.HELD) and not self._closed:
            question = partial(
                as_question, outgoing, rules, self._redactor.text, entry.page_url, entry.command
            )
            picture = partial(picture_of_sender, self._tabs, tab)
            try:
                fate = await self._held.decide(len(write.data), question, picture)
            except asyncio.CancelledError:
                if self._closed:
                    self._deliveries.cut_off(entry)
                raise
            self.times_held += 1
        if not fate.goes:
            return Fate.ABANDONED if fate is Fate.HELD else fate
        if fate in _MEANT and not (facts.by_command or facts.is_beacon or facts.replay):
            return await self._deliver(entry, fate, send, tab, was_held=was_held)
        return fate if await send(partial(self.journal.note_answer, entry)) else Fate.ABANDONED

    async def _deliver(
        self, entry: JournalEntry, fate: Fate, send: Send, tab: str, *, was_held: bool
    ) -> Fate:
        def answered(status: int, redirect: str) -> None:
            self.journal.note_answer(entry, status, redirect)
            if not status:
                self._deliveries.failed(entry)

        if not await send(answered):
            self._deliveries.given_up(entry, fate)
            return Fate.ABANDONED
        self._deliveries.sent(entry, tab, was_held=was_held)
        return fate

    async def _has_cookies(self, url: str) -> bool:
        with suppress(PlaywrightError):
            domains = {cookie["domain"].lstrip(".") for cookie in await self._guarded.jar.cookies()}
            return registrable_domain(url) in map(registrable_domain, domains)
        return True


def _already(sent: bool) -> Send:
    async def send(_on_answer: OnAnswer | None) -> bool:
        return sent

    return send


def _fingerprint(outgoing: Outgoing) -> bytes:
    """Some sites name the action in a header, such as `Next-Action`, and send all with the same body."""
    write = outgoing.write
    headers = sorted(one for one in outgoing.headers.items() if not _INCIDENTAL_HEADER.fullmatch(one[0]))
    said = ascii((write.method, write.url, write.body.media_type, write.doubt, headers))
    return hashlib.sha256(said.encode() + write.data).digest()
