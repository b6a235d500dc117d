"""Opens visits: a fresh context, with all that guards it."""

from collections.abc import Callable

from skillcell.errors import Reason
from skillcell_server.browser.engine import Engine
from skillcell_server.browser.session import Session, SessionOptions
from skillcell_server.browser.table import Scope
from skillcell_server.browsing.announcer import Announcer
from skillcell_server.browsing.visit import Visit
from skillcell_server.browsing.visitor import Visitor, VisitPlan
from skillcell_server.runs.history import History
from skillcell_server.settings import Settings


class Visits:
    def __init__(
        self, settings: Settings, engine: Engine, history: History, on_refusal: Callable[[Reason], None]
    ) -> None:
        self._settings = settings
        self._engine = engine
        self._history = history
        self._on_refusal = on_refusal

    async def open(self, visitor: Visitor, plan: VisitPlan) -> Visit:
        guarded = await self._engine.lease(plan.rules, visitor.warn)
        announcer = Announcer(visitor.emit)

        def on_page(url: str) -> None:
            announcer.arrived(url)
            plan.on_page(url)

        try:
            options = SessionOptions(
                scopes=frozenset(map(Scope, plan.scopes)),
                max_tabs=self._settings.max_tabs,
                max_reply_bytes=self._settings.max_reply_bytes,
                on_page=on_page,
            )
            return Visit(visitor, guarded, Session(guarded, options), self._history, self._on_refusal)
        except BaseException:
            guarded.release()
            raise
