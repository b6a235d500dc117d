"""Reports each command that succeeded as a `Step`, from which a skill can be written.

In any session it also notes where the latest action began, for the `expect-` commands.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from skillcell_server.browser.commands.audit_lines import audit_line
from skillcell_server.browser.commands.call import Call, PageState
from skillcell_server.browser.commands.command import Command, Reply
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.commands.row import Row, Trait
from skillcell_server.browser.commands.step_outcomes import StepOutcomes
from skillcell_server.browser.commands.table import look_up
from skillcell_server.browser.outcomes.outcome import Outcome
from skillcell_server.browser.outcomes.page_view import PageView, view_of
from skillcell_server.browser.page.elements import REF
from skillcell_server.browser.page.frames import foreign_url, lineage
from skillcell_server.browser.page.stable_locators import stable_selector
from skillcell_server.browser.page.tab import Tab
from skillcell_server.browser.recording.durable_bodies import keep_answers
from skillcell_server.policy.scopes import Scope
from skillcell_server.policy.url_credentials import hide_password
from skillcell_server.secrets.secret import MENTION

_GIVES_DATA = ("extract", "details", "json", "fetch", "js")


async def _frame_steps(tab: Tab) -> tuple[list[tuple[str, ...]], list[tuple[str, ...]]]:
    """The arguments of the `frame` commands that lead to a ref's frame, and of the one that leads back."""
    if not (home := tab.stays_in):
        return [], []
    holders = [
        tab.frame_holders[frame] for frame in takewhile(lambda one: one is not home, lineage(tab.entered))
    ]
    entering: list[tuple[str, ...]] = [(await stable_selector(one.frame, one),) for one in reversed(holders)]
    return entering, [("--url", home.url) if home.parent_frame else ("main",)]


def _is_action(row: Row, call: Call) -> bool:
    """Whether a page or a write that follows is put down to this command."""
    turns_pages = row.name == "details" or "--next" in call.args or "--scroll" in call.args
    return turns_pages or not (Trait.LOOKS_ONLY in row.traits or row.name == "wait")


class Steps:
    def __init__(self, state: PageState, on_step: Callable[[Step], None] | None) -> None:
        self._state = state
        self._on_step = on_step
        self._frame_steps: tuple[list[tuple[str, ...]], list[tuple[str, ...]]] = [], []
        self.outcomes = StepOutcomes(state)
        self._cookies: set[tuple[str, ...]] | None = None

    async def begin(self, row: Row, call: Call, tab_id: int | None) -> Step | None:
        """Before the command, which may take a ref's element off the page."""
        if self._on_step:
            await self.outcomes.look()
        if _is_action(row, call):
            await self._begin_action(row, call)
        if not self._on_step:
            return None
        if self._cookies is None:
            self._cookies = await self._current_cookies()
        args, typed = list(call.args.given), call.args.positions_of(row.typed)
        for position, arg in enumerate(args):
            if position not in typed and REF.fullmatch(arg):
                await call.tab.locate(arg)
                args[position] = await stable_selector(call.tab.frame, call.tab.refs[arg])
            elif position not in typed and arg.lstrip().lower().startswith("http"):
                args[position] = arg if MENTION.search(arg) else hide_password(arg)
        self._frame_steps = await _frame_steps(call.tab)
        return Step(
            command=row.name,
            args=tuple(args),
            scope=row.scope,
            looks_only=Trait.LOOKS_ONLY in row.traits,
            url_before=call.tab.page.url,
            url="",
            tab_id=tab_id,
            typed=tuple(sorted(typed)),
            outcome=await self.outcomes.before(call, by_ref=any(map(REF.fullmatch, call.args.given))),
            began_at=time.time(),
        )

    async def report(self, step: Step | None, call: Call, reply: Reply) -> None:
        if call.name == "fetch":
            self._state.action.reply = reply.text
        if call.notes.choice:
            self._state.action.choices.append(call.notes.choice)
        if not (step and step.outcome and self._on_step):
            return
        redact, outcome = self._state.redactor.text, step.outcome
        outcome.choice = call.notes.choice
        outcome.timer_ms, outcome.by_socket = call.notes.timer_ms, call.notes.by_socket
        if step.command in ("extract", "details"):
            outcome.columns = self._state.headings.by_field()
        if call.notes.password_field is not None:
            step = replace(step, args=(*step.args[: step.typed[0]], ""), typed=step.typed[:1])
        before = self._cookies
        if not step.looks_only:
            self._cookies = await self._current_cookies()
        tab = self._state.tabs.active if step.tab_id is None else None
        entering, leaving = self._frame_steps
        self._report_frames(entering, step)
        done = replace(
            step,
            args=tuple(map(redact, step.args)),
            scope=Scope.WRITE if call.notes.needs_write else step.scope,
            url_before=redact(step.url_before),
            url=redact((tab or call.tab).page.url),
            password_field=call.notes.password_field,
            held=tuple(dict.fromkeys(self._state.gatekeeper.approved)),
            output=reply.text if step.command in _GIVES_DATA else "",
            clicked_link=call.notes.clicked_link,
            changed_cookies=self._cookies != before,
        )
        self._on_step(done)
        self._report_frames([] if step.command == "frame" else leaving, step)
        if step.command == "extract":
            await self.outcomes.describe_list(call, outcome)
        if _is_action(look_up(call.name), call):
            await self.outcomes.open(done, outcome, tab or call.tab)

    def _report_frames(self, moves: list[tuple[str, ...]], around: Step) -> None:
        assert self._on_step
        redact = self._state.redactor.text
        for args in moves:
            url = redact(around.url_before)
            step = Step("frame", tuple(map(redact, args)), Scope.READ, False, url, url, around.tab_id)
            self._on_step(replace(step, began_at=around.began_at, changed_cookies=False, outcome=Outcome()))

    async def _begin_action(self, row: Row, call: Call) -> None:
        action, redact, frame = self._state.action, self._state.redactor.text, call.tab.entered
        frame = frame if frame and not foreign_url(frame, call.tab.sites) else call.tab.page.main_frame
        worth_a_look = (self._on_step or action.is_checked) and frame.url.startswith("http")
        action.before = (await view_of(frame, redact) if worth_a_look else None) or PageView(
            redact(frame.url)
        )
        if (
            action.is_checked
            and row.scope is Scope.WRITE
            and self._state.guarded.network.rules.guard.declared
        ):
            # A page may move on as soon as its write is answered, whatever the answer says.
            await keep_answers(call.tab.page, call.tab.devtools)
        action.line = audit_line(Command(row.name, tuple(call.args.given)))
        action.mark, action.claimed, action.reply = self._state.journal.count, set(), ""
        if row.name != "extract":  # Its first rows come from the action before it.
            action.began = time.monotonic()
        if row.name in ("fill", "type"):
            action.typed.append(call.args["TEXT"][:10_000])

    async def _current_cookies(self) -> set[tuple[str, ...]]:
        return {
            (one["domain"], one["name"], one["value"]) for one in await self._state.guarded.context.cookies()
        }
