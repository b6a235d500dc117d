"""Fills in the `Outcome` of a browse's latest action, until the next one begins."""

from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator

from skillcell.errors import SkillcellError
from skillcell_server.browser.commands.call import Call, PageState
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.outcomes.news import PageNews, named_before, news_of
from skillcell_server.browser.outcomes.outcome import Outcome
from skillcell_server.browser.outcomes.page_view import PageView, view_of
from skillcell_server.browser.outcomes.seen_writes import seen_write
from skillcell_server.browser.page.frames import require_own
from skillcell_server.browser.page.tab import Tab

_LOOK_MS = 2000
_MOST_WRITES = 50
_MOST_KEPT_CHARACTERS = 16 * 2**20


async def current_news(
    state: PageState, tab: Tab, view: PageView, before: PageView, since: float
) -> PageNews:
    dialogs = [state.redactor.text(text)[:300] for text in state.dialogs.log.alerts_since(since)]
    return await news_of(tab.frame, view, before, state.action.entered, dialogs)


class StepOutcomes:
    def __init__(self, state: PageState) -> None:
        self._state = state
        self._open = Outcome()
        self._tab: Tab | None = None
        self._before = PageView()
        self._mark = 0
        self._filled = self._filled_on = ""
        self._kept = 0
        self._began = 0.0
        self._has_news = False

    async def before(self, call: Call, *, by_ref: bool) -> Outcome:
        """What can only be learned on the page that the step starts from."""
        outcome, link = Outcome(), None
        with suppress(PlaywrightError, SkillcellError):
            if call.name == "goto" and call.tab.frame.url.startswith("http"):
                link = await self._ask(call.tab.frame, "linkTo", call.args["URL"].strip())
            elif call.name == "click":
                element = (await call.tab.locate(call.args["SELECTOR"])).first
                link = await self._ask(element, "linkAt") if await element.count() else None
        if link:
            redact = self._state.redactor.text
            outcome.link_text = redact(link["text"])[:300]
            outcome.row_parts = [redact(part) for part in link.get("parts", ())]
            # A selector that the caller wrote says which row is meant.
            outcome.first_row = redact(link.get("selector", "")) if by_ref or call.name == "goto" else ""
        return outcome

    async def open(self, step: Step, outcome: Outcome, tab: Tab) -> None:
        """After an action. The writes of one that failed have gone to the action before it."""
        action = self._state.action
        self.note_writes(until=action.mark)
        self._kept += sum(len(write.body) for write in self._open.writes)
        self._open, self._tab, self._before, self._mark = outcome, tab, action.before, action.mark
        self._began, self._has_news = action.began, False
        outcome.url, outcome.passwords_before = step.url, action.before.passwords
        if step.command == "fill":
            self._filled, self._filled_on = step.args[0], step.url
        elif step.url_before.partition("?")[0] != self._filled_on.partition("?")[0]:
            self._filled = ""  # It went with an earlier page, which says nothing of this step.
        await self.look()

    async def look(self) -> PageView | None:
        self.note_writes()
        with suppress(PlaywrightError, SkillcellError):
            if (tab := self._tab) and not tab.page.is_closed():
                if tab.entered:
                    require_own(tab.entered, tab.sites)
                if view := await view_of(tab.frame, self._state.redactor.text):
                    await self._note_page(tab, view)
                return view
        return None

    def note_writes(self, until: int | None = None) -> None:
        entries = [
            one for one in self._state.journal.since(self._mark) if until is None or one.number < until
        ]
        # A page that polls must not push out the write that came first, or the one that came last.
        entries[_MOST_WRITES // 2 : -_MOST_WRITES // 2] = []
        room, self._open.writes = _MOST_KEPT_CHARACTERS - self._kept, []
        for entry in entries:
            write = seen_write(entry, self._state.redactor.text, room)
            self._open.writes.append(write)
            room -= len(write.body)

    async def describe_list(self, call: Call, outcome: Outcome) -> None:
        redact = self._state.redactor.text
        with suppress(PlaywrightError, SkillcellError):
            rows = (await call.tab.locate(call.args["ROW_SELECTOR"])).first
            if await rows.count():
                found = {key: redact(value) for key, value in (await self._ask(rows, "listPage")).items()}
                outcome.next_selector, outcome.next_url = found["selector"], found["url"]
                outcome.search_field, outcome.list_holder = found["search"], found["holder"]
                outcome.heading, outcome.is_described = found["heading"][:300], True

    async def _note_page(self, tab: Tab, view: PageView) -> None:
        outcome, before, typed = self._open, self._before, self._state.action.typed
        if view.url != outcome.url:
            outcome.notice = outcome.confirmation = ""
            self._has_news = False
        outcome.url, outcome.status, outcome.passwords = view.url, view.status, view.passwords
        outcome.offers_sign_in = view.offers_sign_in
        outcome.complaints = view.complaints(before, typed)
        # A message may fade, so the first that was seen stays.
        notices = [one for one in view.new_notices(before) if one.kind != "error" and one.selector]
        praise = [one for one in notices if one.kind == "success"]
        same_page = view.url.partition("?")[0] == before.url.partition("?")[0]
        if not outcome.notice and (found := praise or (notices if same_page else [])):
            outcome.notice = found[0].selector
        if not praise:
            outcome.confirmation = outcome.confirmation or view.confirmation(before, typed)
        # The first news after the answer stand, since a page goes on changing while an agent thinks.
        if outcome.writes and not (view.loading or self._has_news):
            outcome.news = await current_news(self._state, tab, view, before, self._began)
            outcome.named_before = named_before(outcome.news, before)
            is_answered = all(one.status is not None for one in outcome.writes if one.went)
            self._has_news = is_answered and bool(outcome.news.alerts or outcome.news.messages)
        if outcome.writes and self._filled:
            is_shown = await (await tab.locate(self._filled)).filter(visible=True).count()
            outcome.gone = "" if is_shown else self._filled

    @staticmethod
    async def _ask(scope: Frame | Locator, question: str, argument: object = None) -> Any:
        return await ask(scope, question, argument, _LOOK_MS)
