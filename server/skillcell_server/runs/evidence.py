"""What a run shows its caller of its pages: where it failed, a screenshot, a trace and a recording."""

import asyncio
from contextlib import suppress
from typing import Any

from skillcell.errors import SkillcellError
from skillcell.v1 import run_pb2
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.policy.scopes import may_see_pages
from skillcell_server.runs.channel import Channel
from skillcell_server.runs.failure_context import failure_context, is_about_the_script
from skillcell_server.runs.outbox import Outbox
from skillcell_server.runs.plan import RunPlan
from skillcell_server.runs.session_credentials import SessionCredentials
from skillcell_server.runs.tracer import Tracer
from skillcell_server.session.failures import browser_died
from skillcell_server.session.session import AnySession
from skillcell_server.store.runs import RunRecord

_SCREENSHOT_SECONDS = 4
_OVERDUE_SCREENSHOT_SECONDS = 1


class RunEvidence:
    def __init__(self, plan: RunPlan, session: AnySession, outbox: Outbox) -> None:
        self.context: dict[str, Any] = {}  # The fields of a `FailureContext`.
        self.tracer = Tracer(session) if plan.trace else None
        self._plan, self._session, self._outbox = plan, session, outbox
        self._credentials: SessionCredentials | None = None  # known only after a failure

    async def without_credentials(self, text: str) -> str:
        return await self._credentials.text_off_loop(text) if self._credentials else text

    async def explain(self, error: SkillcellError, channel: Channel, *, overdue: bool) -> bytes | None:
        """Notes where the run failed, and sends its caller the screenshot, which it also returns."""
        session, screenshot = self._session, None
        if not is_about_the_script(error):
            return None
        credentials = self.tracer.credentials if self.tracer else SessionCredentials(session)
        stderr = self._outbox.stderr_tail
        self.context = failure_context(error, self._plan, channel, session, stderr)
        nearest = self.context.pop("nearest", None)
        self._credentials = credentials
        if not (session.audit.commands and await credentials.learn_current()):  # The page may print them.
            return None
        if error.details.get("kind") == "write":
            return None  # The page shows a write's held fields, and the request has its picture sealed.
        if nearest:
            self.context["nearest"] = [credentials.text(line) for line in nearest]
        seconds = _OVERDUE_SCREENSHOT_SECONDS if overdue else _SCREENSHOT_SECONDS
        with suppress(TimeoutError):
            drawing = session.state.failure_screenshot(credentials.spellings())
            screenshot = await asyncio.wait_for(drawing, seconds)
        if screenshot and self._may_see_pages(error):
            self._outbox.file(run_pb2.FILE_KIND_SCREENSHOT, "", screenshot)
        return screenshot

    async def send_trace(self, record: RunRecord, error: SkillcellError | None) -> None:
        """A trace that fails costs the run nothing."""
        if self.tracer and self._may_see_pages(error):
            title = f"{record.skill}, run {record.id}"
            try:
                trace = await self.tracer.file(title, self._plan, self._outbox.stderr_tail, error)
            except Exception as fault:
                self._outbox.warn(f"There is no trace. {as_skillcell_error(fault).message}")
                return
            self._outbox.file(run_pb2.FILE_KIND_TRACE, "", trace)
            if self.tracer.is_cut:
                self._outbox.warn("The trace reached its limits, so it lacks some of the run's start")

    def _may_see_pages(self, error: SkillcellError | None) -> bool:
        return bool(self._plan.session and may_see_pages(self._plan.session.scopes, error))

    async def send_recording(self) -> SkillcellError | None:
        """Returns why a recording that was asked for is missing."""
        if self._plan.mode == "record":
            if self._session.guarded.lost.is_set():
                return browser_died()
            try:
                self._outbox.file(run_pb2.FILE_KIND_RECORDING, "", await self._session.recording())
            except Exception as fault:
                return as_skillcell_error(fault)
        return None
