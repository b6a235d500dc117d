"""Carries out a script's commands on the live site, and mends each broken selector on the way."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.authoring_pb2 import BrokenSelector
from skillcell_server.authoring.repair.diagnosis import Diagnosis, Remedy
from skillcell_server.authoring.repair.literals import SelectorSource, SkillCode, SourceLiteral
from skillcell_server.authoring.repair.page_look import (
    WHOLE_PAGE,
    PageLook,
    detail_urls,
    look_at,
    spare_tab,
    wait_for_first,
)
from skillcell_server.authoring.repair.recorded import RecordedPage, RecordedRun, StepKey, is_check, key_of
from skillcell_server.authoring.repair.rehearsal import Send
from skillcell_server.authoring.repair.uses import Purpose, SelectorUse, uses_in
from skillcell_server.browser.commands.command import Command, Reply
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.rows import RowField
from skillcell_server.browser.page.tab import Tab
from skillcell_server.browser.recording.recording import REDACTED
from skillcell_server.policy.sign_in import is_sign_in_url
from skillcell_server.session.browser_session import BrowserSession

_MOST_LOOKS_AT_ONE_STEP = 5
_LONGEST_SELECTOR = 300


class Mending:
    def __init__(self, recorded: RecordedRun, code: SkillCode, arguments: Collection[str]) -> None:
        self.edits: dict[SourceLiteral, tuple[str, ...]] = {}
        self.broken: list[BrokenSelector] = []
        self.acted_on: set[str] = set()
        self.misreads = False  # A selector finds the wrong element, so the run's success would mean nothing.
        self.other_words: set[str] = set()  # those of its commands that are no selectors
        self._recorded, self._code, self._arguments = recorded, code, arguments
        self._step = 0
        self._turns = Counter[StepKey]()
        self._uses = Counter[tuple[str, str]]()
        self._recorded_uses = Counter(
            (use.command, word)
            for step in recorded.steps
            for use in step.uses
            for word in {use.word(use.selector), recorded.translate(use.word(use.selector))}
        )
        self._sound: dict[SourceLiteral, int] = {}  # by the step in which it worked

    async def conduct(self, session: BrowserSession, command: Command, send: Send) -> Reply:
        uses = uses_in(command)
        self.other_words.update(other_words(command))
        self._step += not is_check(command)
        if self.misreads:
            raise failed("An earlier selector could not be mended")
        if not uses:
            return await send(command)
        key = key_of(command, uses)
        turn, self._turns[key] = self._turns[key], self._turns[key] + 1
        step = _LiveStep(command, uses, [self._source_of(use) for use in uses])
        for index, source in enumerate(step.sources):
            if isinstance(source, SelectorSource) and source.literal in self.edits:
                step.put(index, _selector_from(source, self.edits[source.literal], uses[index]))
        if not (page := self._recorded.page_for(key, turn)):
            return await send(step.command)
        reply = await self._carry_out(session, step, page, send, looks=turn < _MOST_LOOKS_AT_ONE_STEP)
        self._sound |= {one.literal: self._step for one in step.sources if isinstance(one, SelectorSource)}
        return reply

    async def _carry_out(
        self, session: BrowserSession, step: "_LiveStep", page: RecordedPage, send: Send, *, looks: bool
    ) -> Reply:
        state = session.state
        tab = await state.tabs.get(step.command.tab_id)
        if step.command.name == "details":
            urls = detail_urls(state, step.command)
            for url in ([page.url] if page.url in urls else urls)[: int(looks)]:
                async with spare_tab(state) as spare:
                    await send(Command("goto", (url,), spare.id))
                    await self._examine(session, spare, step, page)
        elif looks and step.command.name != "wait":
            await self._examine(session, tab, step, page)
        if self.misreads:
            raise failed(f"{self.broken[-1].selector} no longer finds what it found in the recording")
        try:
            return await send(step.command)
        except SkillcellError as error:
            before = step.command
            if step.uses[0].purpose is Purpose.CONTROL and await _did_nothing(error, tab, step.uses):
                await self._examine(session, tab, step, page, has_failed=True)
            if step.command == before:
                raise
        return await send(step.command)

    async def _examine(
        self,
        session: BrowserSession,
        tab: Tab,
        step: "_LiveStep",
        page: RecordedPage,
        *,
        has_failed: bool = False,
    ) -> None:
        if step.uses[0].purpose is not Purpose.CONTROL:
            await wait_for_first(session.state, tab, step.uses)
        elif not has_failed and await _counts(tab, step.uses) != [1] * len(step.uses):
            return  # The command waits for its element, and says if it never comes.
        look = await look_at(tab, session.redact)
        if not look or look.status >= 400 or (is_sign_in_url(look.url) and not is_sign_in_url(page.url)):
            return
        for index, recorded in enumerate(page.matches):
            remedy = await self._remedy(session, look, step, index, page, has_failed) if recorded else None
            if remedy is None or self._apply(step, index, remedy):
                continue
            use = step.uses[index]
            if use.purpose is Purpose.ROWS:
                self.misreads = True  # No rows, and no error.
                return
            # A missing element is the script's to hear of, and a list may have one page today.
            if use.purpose is not Purpose.NEXT and not has_failed:
                self.misreads |= use.purpose is Purpose.FIELD or await _counts(tab, [use]) == [1]

    async def _remedy(
        self,
        session: BrowserSession,
        look: PageLook,
        step: "_LiveStep",
        index: int,
        page: RecordedPage,
        has_failed: bool,
    ) -> Remedy | None:
        use, source = step.uses[index], step.sources[index]

        def is_writable(selector: str) -> bool:
            if (
                len(selector) > _LONGEST_SELECTOR
                or REDACTED in selector
                or session.redact(selector) != selector
            ):
                return False
            if use.field and RowField.parse(use.word(selector)) != replace(use.field, selector=selector):
                return False
            parts = source.parts_for(selector) if isinstance(source, SelectorSource) else (selector,)
            return parts is not None and not self._fixes_an_argument(parts, use.selector)

        holes = source.holes if isinstance(source, SelectorSource) else ()
        diagnosis = Diagnosis(look, use, page.matches[index], holes, is_writable)
        has_rows = step.uses[0].purpose is Purpose.ROWS
        match use.purpose:
            case Purpose.CONTROL:
                return await diagnosis.control(
                    failed=has_failed and (len(step.uses) == 1 or await _counts(look.tab, [use]) != [1])
                )
            case Purpose.NEXT:
                return await diagnosis.next_control()
            case Purpose.ROWS:
                found = [await look.matches(one.selector, use.selector) for one in step.uses if one.field]
                return await diagnosis.rows(read_nothing=not any(found))
            case _ if has_rows:
                return (
                    await diagnosis.column(page.matches[0], step.uses[0].selector)
                    if page.matches[0]
                    else None
                )
            case _:
                return await diagnosis.column([page.root], WHOLE_PAGE)

    def _fixes_an_argument(self, parts: Sequence[str], old: str) -> bool:
        """Such a selector would find this run's record, whatever a later run asks for."""
        fixed = " ".join(re.findall(r'"(?:[^"\\]|\\.)*"|/.*/', "\0".join(parts))).casefold()
        return any(
            re.search(rf"(?<![^\W_]){re.escape(value.casefold())}(?![^\W_])", fixed)
            and value.casefold() not in old.casefold()
            for value in self._arguments
            if value
        )

    def _apply(self, step: "_LiveStep", index: int, remedy: Remedy) -> bool:
        use, source = step.uses[index], step.sources[index]
        broken = BrokenSelector(
            step=self._step,
            use=use.label,
            selector=use.spelt(use.selector),
            problem=remedy.problem,
            candidates=remedy.candidates,
        )
        if not any(
            (one.use, one.selector, one.problem) == (broken.use, broken.selector, broken.problem)
            and one.problem
            for one in self.broken
        ):
            self.broken.append(broken)
        if remedy.replacement is None:
            return False
        if isinstance(source, str):
            broken.problem = source
        elif source.literal in self._sound:
            broken.problem = f"the same literal serves step {self._sound[source.literal]}, where it is right"
        elif parts := source.parts_for(remedy.replacement):
            self.edits[source.literal] = parts
            broken.replacement, broken.likeness = use.spelt(remedy.replacement), remedy.likeness
            self.acted_on |= {remedy.field_name} if use.purpose is Purpose.CONTROL else set()
            step.put(index, remedy.replacement)
            return True
        broken.candidates.add(
            element="what it used to find", selector=remedy.replacement, likeness=remedy.likeness
        )
        return False

    def _source_of(self, use: SelectorUse) -> SelectorSource | str:
        key = use.command, use.word(use.selector)
        self._uses[key] += 1
        return self._code.source_of(use, self._uses[key] - 1, self._recorded_uses[key])


class _LiveStep:
    """A command, as it will be sent."""

    def __init__(
        self, command: Command, uses: Sequence[SelectorUse], sources: Sequence[SelectorSource | str]
    ) -> None:
        self.command, self.uses, self.sources = command, list(uses), sources

    def put(self, index: int, selector: str) -> None:
        use, args = self.uses[index], list(self.command.args)
        args[use.position] = use.word(selector)
        self.command = replace(self.command, args=tuple(args))
        self.uses[index] = replace(
            use, selector=selector, field=use.field and replace(use.field, selector=selector)
        )


def other_words(command: Command) -> list[str]:
    selectors = {use.position for use in uses_in(command)}
    return [] if is_check(command) else [w for at, w in enumerate(command.args) if at not in selectors]


def _selector_from(source: SelectorSource, parts: Sequence[str], use: SelectorUse) -> str:
    text = "".join(part + hole for part, hole in zip(parts, [*source.holes, ""], strict=True))
    if not use.field:
        return text
    field = RowField.parse(text if source.spell == use.word else f"{use.field.name}={text}")
    return field.selector if field else text


async def _counts(tab: Tab, uses: Sequence[SelectorUse]) -> list[int]:
    with suppress(PlaywrightError, SkillcellError):
        return [await (await tab.locate(use.selector)).count() for use in uses]
    return []


async def _did_nothing(error: SkillcellError, tab: Tab, uses: Sequence[SelectorUse]) -> bool:
    """It failed for want of one element, so it can be tried with another."""
    if error.reason is not Reason.COMMAND_FAILED:
        return False
    return "selector" in error.details or any(count > 1 for count in await _counts(tab, uses))
