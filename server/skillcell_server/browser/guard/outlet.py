"""The one way out for a guarded session's writes: each is sent only if its fate, or a person, says so."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from urllib.parse import urljoin

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine.session_network import SessionNetwork
from skillcell_server.browser.guard.deliveries import Deliveries
from skillcell_server.browser.guard.held_writes import HeldWrites
from skillcell_server.browser.guard.pictures import picture_of_sender
from skillcell_server.browser.guard.questions import as_question
from skillcell_server.browser.network.interception import Outgoing, PausedRequest, Send
from skillcell_server.browser.network.journal import JournalEntry, WriteJournal
from skillcell_server.browser.page.tabs import Tabs
from skillcell_server.policy.fates import Fate, WriteFacts, fate_of
from skillcell_server.policy.handoffs import is_persons_write
from skillcell_server.policy.write import Write
from skillcell_server.secrets.redaction import Redactor

# These change from one request to the next, and say nothing about what it does.
_INCIDENTAL_HEADER = re.compile(
    r"cookie|referer|authorization|content-type|baggage|newrelic|sec-.*|x-(b3|datadog)-.*"
    r"|.*(csrf|xsrf|trace|nonce|timestamp|(request|correlation)-?id).*"
)
_MAX_REPEATABLE = 1000
_MAX_ROUNDS = 10
_MEANT = (Fate.DECLARED, Fate.GATE, Fate.APPROVED, Fate.GRANTED)  # The rest is a page's own traffic.


class WriteOutlet:
    def __init__(
        self,
        network: SessionNetwork,
        tabs: Tabs | None,
        held: HeldWrites,
        journal: WriteJournal,
        redactor: Redactor,
        on_write: Callable[[JournalEntry], None],
        warn: Callable[[str], None],
    ) -> None:
        self.times_held = 0
        self.deliveries = Deliveries(journal, warn)
        self._network, self._tabs, self._held, self._journal = network, tabs, held, journal
        self._redactor, self._on_write = redactor, on_write
        self._repeatable: set[bytes] = set()
        self._judging: set[asyncio.Task[None]] = set()
        self._refused: SkillcellError | None = None
        self._closed = False
        self._unseen: Collection[str] | None = None  # Unless a person is at work.

    @property
    def is_waiting(self) -> bool:
        """Whether `wait_for_answers` has anything to do. An unguarded session's writes hold nothing up."""
        judging = self._judging and self._network.is_guarded
        return bool(judging or self.deliveries.has_news or self._held.refusal)

    def is_repeat(self, outgoing: Outgoing) -> bool:
        """Of a write that an untouched page has sent."""
        return _fingerprint(outgoing) in self._repeatable

    @contextmanager
    def lifted(self, *, but_for: Collection[str]) -> Iterator[None]:
        """For what a person does. Of their writes, only the method and the site are kept.

        `but_for` are the tabs that they cannot see.
        """
        self._unseen = but_for
        try:
            yield
        finally:
            self._unseen = None

    async def send_if_by_person(self, write: Write, request: PausedRequest, send: Send) -> bool:
        """True if the write is a person's own, in a handoff, and so needs no judging."""
        if not is_persons_write(request.sender.tab, self._unseen):
            return False
        if await send(None):
            self._on_write(JournalEntry(None, request.method, urljoin(write.url, "/"), fate=Fate.PERSON))
        return True

    async def carry_out(
        self, outgoing: Outgoing, entry: JournalEntry, facts: Awaitable[WriteFacts], send: Send, tab: str
    ) -> None:
        """In a task of its own, which the next command can wait for and the session's end can cancel."""

        async def judge() -> None:
            fate = Fate.ABANDONED
            try:
                fate = await self._decide_and_send(outgoing, entry, await facts, send, tab)
            finally:
                self._journal.note_fate(entry, fate)
                self._on_write(entry)

        task = asyncio.create_task(judge())
        self._judging.add(task)
        task.add_done_callback(self._judging.discard)
        await task

    async def _decide_and_send(
        self, outgoing: Outgoing, entry: JournalEntry, facts: WriteFacts, send: Send, tab: str
    ) -> Fate:
        write, rules = outgoing.write, self._network.rules.guard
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
                    self.deliveries.cut_off(entry)
                raise
            self.times_held += 1
        if not fate.goes:
            return Fate.ABANDONED if fate is Fate.HELD else fate
        if fate in _MEANT and not (facts.by_command or facts.is_beacon or facts.replay):
            return await self._deliver(entry, fate, send, tab, was_held=was_held)
        return fate if await send(partial(self._journal.note_answer, entry)) else Fate.ABANDONED

    async def _deliver(
        self, entry: JournalEntry, fate: Fate, send: Send, tab: str, *, was_held: bool
    ) -> Fate:
        def answered(status: int, redirect: str) -> None:
            self._journal.note_answer(entry, status, redirect)
            if not status:
                self.deliveries.failed(entry)

        if not await send(answered):
            self.deliveries.given_up(entry, fate)
            return Fate.ABANDONED
        self.deliveries.sent(entry, tab, was_held=was_held)
        return fate

    async def wait_for_answers(self) -> bool:
        """Waits for the person, and then for the site. Raises a refusal. True if a held write went."""
        went = False
        for _ in range(_MAX_ROUNDS):  # A page that polls under a grant always has another write.
            while self._judging and self._network.is_guarded:
                await asyncio.wait(self._judging)
            if not await self.deliveries.wait_for_site(held_only=True):
                break
            went = True
        if refusal := self._held.refusal:
            self._held.refusal, self._refused = None, self._refused or refusal
            raise refusal
        self.deliveries.report_lost()
        return went

    async def finish(self) -> None:
        """At a run's end, which cuts the network. A refusal counts even if the script ignored it."""
        await self.wait_for_answers()
        await self.deliveries.wait_for_site(held_only=False)
        await self.wait_for_answers()  # For what was held meanwhile.
        if self._refused:
            raise self._refused
        self.deliveries.require_none_lost()

    async def close(self) -> None:
        self._closed = True
        for task in self._judging:
            task.cancel()
        if self._judging:
            await asyncio.wait(self._judging)


def _fingerprint(outgoing: Outgoing) -> bytes:
    """Some sites name the action in a header, such as `Next-Action`, and send all with the same body."""
    write = outgoing.write
    headers = sorted(one for one in outgoing.headers.items() if not _INCIDENTAL_HEADER.fullmatch(one[0]))
    said = ascii((write.method, write.url, write.body.media_type, write.doubt, headers))
    return hashlib.sha256(said.encode() + write.data).digest()
