"""What a skill's commands met on its recording."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from skillcell.errors import SkillcellError
from skillcell_server.authoring.repair.outline import PageNode
from skillcell_server.authoring.repair.page_look import (
    WHOLE_PAGE,
    detail_urls,
    look_at,
    spare_tab,
    wait_for_first,
)
from skillcell_server.authoring.repair.uses import Purpose, SelectorUse, uses_in
from skillcell_server.browser.commands.audit_lines import audit_line
from skillcell_server.browser.commands.call import PageState
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.gate.gatekeeper import HeldAction
from skillcell_server.browser.outcomes.seen_writes import SeenWrite, seen_write
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.fates import Fate
from skillcell_server.session.browser_session import BrowserSession

StepKey = tuple[str, ...]

_MOST_KEPT_ELEMENTS = 150_000
_MOST_LOOKS_AT_ONE_STEP = 5
_A_VISITORS = (Fate.UNTOUCHED, Fate.REPEAT, Fate.BLOCKED, Fate.BEACON)


def key_of(command: Command, uses: Sequence[SelectorUse]) -> StepKey:
    return (command.name, *(use.word(use.selector) for use in uses))


def is_check(command: Command) -> bool:
    return command.name.startswith("expect-")


@dataclass(frozen=True)
class RecordedPage:
    url: str
    root: PageNode
    matches: Sequence[Sequence[PageNode]]  # for each of the command's selectors


@dataclass(frozen=True)
class RecordedStep:
    number: int
    line: str
    key: StepKey
    uses: Sequence[SelectorUse]
    page: RecordedPage | None


@dataclass(frozen=True)
class StepWrite:
    step: int
    write: SeenWrite


@dataclass
class RecordedRun:
    translate: Callable[[str], str]
    """Puts the live run's arguments where the recorded ones stood."""
    steps: list[RecordedStep] = field(default_factory=list)
    typed: list[str] = field(default_factory=list)
    sent: list[StepWrite] = field(default_factory=list)
    checked: list[StepWrite] = field(default_factory=list)  # what an `expect-write` was about
    sign_ins: list[SeenWrite] = field(default_factory=list)
    by_key: Mapping[StepKey, list[RecordedStep]] = field(default_factory=lambda: defaultdict(list))
    elements: int = 0
    gated: set[int] = field(default_factory=set)  # the steps that the gate holds on the recorded pages
    _gated_live: set[tuple[int, str]] = field(default_factory=set)

    async def note_gated(self, _action: HeldAction) -> None:
        self.gated.add(len(self.steps) + 1)

    def was_gated(self, number: int, command: Command) -> bool:
        """For that step of a live run. The next run has a mended selector there, so the place is kept."""
        uses = uses_in(command)
        alike = self.by_key[key_of(command, uses)] if uses else []
        same_place = [one for one in alike or self.steps if one.number == number]
        if any(one.number in self.gated and one.key[0] == command.name for one in same_place or alike):
            self._gated_live.add((number, command.name))
        return (number, command.name) in self._gated_live

    def add(self, step: RecordedStep) -> None:
        self.steps.append(step)
        for key in {step.key, tuple(map(self.translate, step.key))}:
            self.by_key[key].append(step)

    def page_for(self, key: StepKey, nth: int) -> RecordedPage | None:
        """A loop's later turns make do with an earlier one's page."""
        return next((step.page for step in self.by_key[key][: nth + 1][::-1] if step.page), None)


async def record_page(
    state: PageState, tab: Tab, uses: Sequence[SelectorUse], clean: Callable[[str], str]
) -> RecordedPage | None:
    await wait_for_first(state, tab, uses)
    if not (look := await look_at(tab, clean)):
        return None
    rows = uses[0].selector if uses[0].purpose is Purpose.ROWS else WHOLE_PAGE
    matches = [await look.matches(use.selector, rows if use.field else None) for use in uses]
    return RecordedPage(look.url, look.outline[0], matches)


class WatchedReplay(BrowserSession):
    """Set `recorded` before the first command."""

    recorded: RecordedRun
    _journal_mark = 0

    async def perform(self, command: Command, files: Files) -> Reply:
        recorded, uses = self.recorded, uses_in(command)
        self._note_writes()
        if is_check(command):
            claimed = set(self.state.action.claimed)
            reply = await super().perform(command, files)
            self._note_checked(self.state.action.claimed - claimed, signs_in="--sign-in" in command.args)
            return reply
        key = key_of(command, uses)
        has_room = (
            recorded.elements < _MOST_KEPT_ELEMENTS and len(recorded.by_key[key]) < _MOST_LOOKS_AT_ONE_STEP
        )
        looks, is_wait = bool(uses) and has_room, command.name == "wait"
        page = await self._page(command, uses, files) if looks and not is_wait else None
        try:
            reply = await super().perform(command, files)
            page = await self._page(command, uses, files) if looks and is_wait else page
        except SkillcellError:
            page = None
            raise
        finally:
            recorded.add(
                RecordedStep(len(recorded.steps) + 1, self.redact(audit_line(command)), key, uses, page)
            )
        if command.name in ("fill", "type"):
            recorded.typed.append(" ".join(command.args[command.name == "fill" :]))
        return reply

    async def finish(self) -> None:
        await super().finish()
        self._note_writes()

    async def _page(self, command: Command, uses: Sequence[SelectorUse], files: Files) -> RecordedPage | None:
        with suppress(SkillcellError):
            if command.name != "details":
                return await self._look(await self.state.tabs.get(command.tab_id), uses)
            for url in detail_urls(self.state, command)[:1]:
                async with spare_tab(self.state) as tab:
                    await super().perform(Command("goto", (url,), tab.id), files)
                    return await self._look(tab, uses)
        return None

    async def _look(self, tab: Tab, uses: Sequence[SelectorUse]) -> RecordedPage | None:
        page = await record_page(
            self.state, tab, uses, lambda text: self.recorded.translate(self.redact(text))
        )
        self.recorded.elements += len(page.root.page) if page else 0
        return page

    def _note_writes(self) -> None:
        journal, step = self.state.journal, len(self.recorded.steps)
        for entry in journal.since(self._journal_mark):
            if entry.touched and entry.own_site and not entry.is_beacon and entry.fate not in _A_VISITORS:
                self.recorded.sent.append(StepWrite(step, seen_write(entry, self.redact)))
        self._journal_mark = journal.count

    def _note_checked(self, numbers: set[int], *, signs_in: bool) -> None:
        for entry in self.state.journal.since(self.state.action.mark):
            if entry.number in numbers:
                write = seen_write(entry, self.redact)
                self.recorded.checked.append(StepWrite(len(self.recorded.steps), write))
                self.recorded.sign_ins += [write] * signs_in
