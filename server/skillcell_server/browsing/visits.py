"""Opens visits: a fresh context, with all that guards it."""

from collections.abc import Callable
from contextlib import AsyncExitStack

from skillcell.errors import Reason, SkillcellError
from skillcell_server.approvals.desk import Desk
from skillcell_server.browser.command import Scope
from skillcell_server.browser.engine import Engine
from skillcell_server.browser.options import HeldAction, SessionOptions
from skillcell_server.browser.session import Session
from skillcell_server.browsing.announcer import Announcer
from skillcell_server.browsing.visit import Visit
from skillcell_server.browsing.visitor import Visitor, VisitPlan
from skillcell_server.policy.consent import Question
from skillcell_server.policy.gate import GateRules
from skillcell_server.runs.history import History
from skillcell_server.settings import Settings


class Visits:
    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        *,
        desk: Desk,
        history: History,
        on_refusal: Callable[[Reason], None],
    ) -> None:
        self._settings = settings
        self._engine = engine
        self._desk = desk
        self._history = history
        self._on_refusal = on_refusal
        try:
            self._gate = GateRules(
                {
                    "triggers": list(settings.gate_triggers),
                    "sensitive_sites": list(settings.gate_sensitive_sites),
                }
            )
        except ValueError as error:
            raise SkillcellError(Reason.BAD_SETTING, f"A list of the gate is wrong: {error}") from None

    async def open(self, visitor: Visitor, plan: VisitPlan) -> Visit:
        async with AsyncExitStack() as held:
            guarded = await self._engine.lease(plan.rules, visitor.warn)
            held.callback(guarded.release)
            session = Session(guarded, self._options(visitor, plan))
            return Visit(
                visitor,
                guarded,
                session,
                history=self._history,
                on_refusal=self._on_refusal,
                held=held.pop_all(),
            )

    def _options(self, visitor: Visitor, plan: VisitPlan) -> SessionOptions:
        announcer = Announcer(visitor.emit)

        def on_page(url: str) -> None:
            announcer.arrived(url)
            plan.on_page(url)

        async def approve(held: HeldAction) -> None:
            await self._desk.ask(
                visitor, Question("action", held.action, held.name, held.url, held.causes, held.screenshot)
            )

        return SessionOptions(
            scopes=frozenset(map(Scope, plan.scopes)),
            max_tabs=self._settings.max_tabs,
            max_reply_bytes=self._settings.max_reply_bytes,
            on_page=on_page,
            on_step=plan.on_step,
            read_only=plan.read_only,
            gate=None if plan.rules.replay else self._gate,
            confirm_each=plan.confirm_each,
            approve=approve,
        )
