"""One run: it waits its turn, gets a cell and a browser context, and ends with exactly one outcome."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from skillcell.errors import CHECK_BEFORE_REPEATING, ExitCode, Reason, SkillcellError
from skillcell.skills.output import check_output
from skillcell.v1 import run_pb2
from skillcell.v1.common_pb2 import EVENT_KIND_QUEUED, EVENT_KIND_STARTED, Event, Tier
from skillcell_runner.backend import Cell
from skillcell_runner.execution import Finished, Job, execute
from skillcell_server.auth.keyring import Keyring
from skillcell_server.auth.run_token import RunToken
from skillcell_server.base.clock import Clock
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.base.settings import Settings
from skillcell_server.base.turns import Turns
from skillcell_server.browser.recording.redaction import without_tokens
from skillcell_server.library.porting import Circumstances, with_porting_hint
from skillcell_server.policy.requester import Requester
from skillcell_server.runs.channel import Channel
from skillcell_server.runs.evidence import RunEvidence
from skillcell_server.runs.failure_context import for_history
from skillcell_server.runs.outbox import LARGEST_INLINE_OUTPUT, Outbox
from skillcell_server.runs.outcome import outcome_of, run_info, script_failure
from skillcell_server.runs.plan import RunPlan
from skillcell_server.runs.queue import Ticket, overloaded
from skillcell_server.runs.run_files import RunFiles, without_files
from skillcell_server.runs.sandbox import CellSupply
from skillcell_server.runs.spool import Spool
from skillcell_server.runs.uploads import Uploads
from skillcell_server.session.browser_session import BrowserSession
from skillcell_server.session.failures import browser_died
from skillcell_server.session.opener import Sessions
from skillcell_server.session.plan import SessionPlan
from skillcell_server.session.session import AnySession
from skillcell_server.store.history import History
from skillcell_server.store.runs import RunRecord
from skillcell_server.store.schema import storable

_NO_BROWSER = {"SKILLCELL_NO_BROWSER": "1"}  # For the SDKs' `over_http`.
_START_SECONDS = 120
_LARGE_RESULT_SECONDS = 120
_SMALL_OUTPUT = 64 * 1024
_LONGEST_FAILURE = 4000


@dataclass(frozen=True)
class RunParts:
    settings: Settings
    sandbox: CellSupply
    sessions: Sessions
    keyring: Keyring
    uploads: Uploads
    history: History
    # For runs that bring large files out of their cells, until those are read or on disk.
    large_results: Turns = field(default_factory=partial(Turns, each=1, total=2))


class Run:
    is_stored_at_once = True
    _other_waits = 0.0  # Seconds by which its clock may be put back, besides those for a person.

    def __init__(self, plan: RunPlan, files: RunFiles, record: RunRecord, parts: RunParts) -> None:
        self.plan = plan
        self.record = record
        self.outbox = Outbox(record.id, parts.settings.max_log_bytes, Spool(parts.settings.home))
        self.is_over = asyncio.Event()  # It has let go of its cell and its session.
        self._files = files
        self._turns = AsyncExitStack()
        self._parts = parts
        self._clock = Clock()
        self._session: AnySession | None = None
        self._channel: Channel | None = None
        self._evidence: RunEvidence | None = None
        self._ending: SkillcellError | None = None
        self._work: asyncio.Task[str] | None = None

    def end(self, cause: SkillcellError) -> None:
        """End the run early. The first cause counts."""
        if self._ending is None:
            self._ending = cause
            if self._session and cause.reason.exit_code is ExitCode.REFUSED:
                self._session.audit.refusal = cause
            if self._work:
                self._work.cancel()

    async def live(self, ticket: Ticket) -> None:
        """Never raises: whatever happens becomes the outcome."""
        output, error, screenshot = "", None, None
        try:
            async with AsyncExitStack() as browser:
                try:
                    self._work = asyncio.create_task(self._carry_out(ticket, browser))
                    output = await self._work
                except (Exception, asyncio.CancelledError) as fault:
                    error = self._ending or as_skillcell_error(fault)
                    if (
                        error.reason is Reason.SANDBOX_UNAVAILABLE
                        and self._session
                        and self._session.audit.commands
                    ):
                        error = SkillcellError(error.reason, error.message, CHECK_BEFORE_REPEATING)
                    if self._evidence and self._channel:
                        overdue = self._ending is not None
                        screenshot = await self._evidence.explain(error, self._channel, overdue=overdue)
                if self._evidence:
                    error = await self._send_evidence(self._evidence, error)
        except Exception as fault:
            # The script has done its work, and its caller must not be led to repeat it.
            self.outbox.warn(f"Closing the browser failed: {as_skillcell_error(fault).message}")
        await self._report(output, error, screenshot)
        self.is_over.set()

    async def free_memory(self) -> None:
        self.is_over.set()
        self._work = self._channel = self._evidence = None
        self._files.close()
        self.plan = without_files(self.plan)
        async with self._turns:
            await self.outbox.backlog.free_memory()

    async def _send_evidence(
        self, evidence: RunEvidence, error: SkillcellError | None
    ) -> SkillcellError | None:
        """Returns the run's error. A recording that is missing becomes one, if there was none."""
        await evidence.send_trace(self.record, error)
        unsent = await evidence.send_recording()
        if unsent and error:
            self.outbox.warn(unsent.message)
        elif unsent:
            message = f"The skill did its work, but there is no recording. {unsent.message}"
            hint = "Its output is whole, and running it again would repeat what it did"
            return SkillcellError(unsent.reason, message, hint)
        return error

    async def _carry_out(self, ticket: Ticket, browser: AsyncExitStack) -> str:
        if self._ending:
            raise self._ending
        with self._timed("queue_ms"):
            if not ticket.done():
                self.outbox.event(Event(kind=EVENT_KIND_QUEUED, message="Waiting for a free place"))
            if not await asyncio.shield(ticket):
                raise overloaded()
        async with AsyncExitStack() as held:
            held.callback(self._clock.stop)
            with self._timed("start_ms"):
                self._start_clock(_START_SECONDS, _never_started)
                self.plan = await self._files.load(self.plan)
                if self.plan.session:
                    self._parts.sessions.expect(self.plan.session)
                self._parts.sandbox.expect(self.plan.skill.folder.files)
                cell = await self._take_cell(held)
                self._announce()
                if self.plan.session:
                    self._session = await self._open_session(self.plan.session, browser)
                    self._evidence = RunEvidence(self.plan, self._session, self.outbox)
                if isinstance(self._session, BrowserSession):
                    held.callback(asyncio.create_task(self._watch_browser(self._session)).cancel)
                    held.callback(asyncio.create_task(self._watch_memory(self._session)).cancel)
            with self._timed("script_ms"):
                finished, channel = await self._execute(cell)
                if self._session:
                    await self._finish(self._session)
        return await self._judge(finished, channel)

    async def _take_cell(self, held: AsyncExitStack) -> Cell:
        cell = await self._parts.sandbox.take(self.plan.skill.folder.language)
        held.callback(self._parts.sandbox.discard, cell)
        return cell

    async def _open_session(self, plan: SessionPlan, held: AsyncExitStack) -> AnySession:
        session = await self._parts.sessions.open(self._requester(), plan)
        held.push_async_callback(session.close)
        return session

    async def _finish(self, session: AnySession) -> None:
        await session.finish()

    async def _execute(self, cell: Cell) -> tuple[Finished, Channel]:
        plan, settings = self.plan, self._parts.settings
        token = RunToken(
            self._parts.keyring,
            self.record.skill,
            self.record.id,
            scopes=plan.session.scopes if plan.session else (),
            sites=plan.session.rules.sites.hosts if plan.session else (),
            lifetime=plan.timeout + self._patience + self._other_waits,
        )
        job = Job(
            files=plan.skill.folder.files,
            inputs=self._files.inputs,
            language=plan.skill.folder.language,
            test=plan.mode == "test",
            argv=plan.argv,
            environment={
                **plan.environment,
                **(_NO_BROWSER if plan.session and not plan.session.browser else {}),
            },
            token=token.text,
            max_stderr_bytes=4 * settings.max_log_bytes,
            max_output_bytes=settings.max_output_bytes,
            max_transfer_bytes=settings.max_transfer_bytes,
            before_large_files=self._wait_for_memory,
        )
        self._start_clock(plan.timeout, self._timed_out)
        traced = self._evidence.tracer.perform if self._evidence and self._evidence.tracer else None
        channel = self._channel = Channel(token, self._session, self.outbox, self.end, traced)
        try:
            return await execute(cell, job, channel), channel
        finally:
            channel.close()

    async def _wait_for_memory(self) -> None:
        with self._clock.paused():
            await self._turns.enter_async_context(self._parts.large_results.take(self.plan.caller.token_id))
        message = f"The files in $SKILLCELL_OUT did not arrive within {_LARGE_RESULT_SECONDS} s"
        late = SkillcellError(Reason.TIMED_OUT, message)
        self._turns.callback(
            asyncio.get_running_loop().call_later(_LARGE_RESULT_SECONDS, self.end, late).cancel
        )

    async def _judge(self, finished: Finished, channel: Channel) -> str:
        for path in list(finished.out_files):  # Taken out, since a failure's traceback would keep them.
            self.outbox.file(run_pb2.FILE_KIND_OUT, path, finished.out_files.pop(path))
        if self.plan.mode == "test":
            if finished.status:
                raise SkillcellError(Reason.TESTS_FAILED, f"The tests of {self.record.skill} failed")
            return ""
        if finished.status:
            raise self._script_failure(finished.status, channel)
        manifest = self.plan.skill.manifest
        if manifest.output is None and len(finished.stdout) < _SMALL_OUTPUT:
            return check_output(manifest, finished.stdout)
        return await asyncio.to_thread(check_output, manifest, finished.stdout)

    def _script_failure(self, status: int, channel: Channel) -> SkillcellError:
        plan, stderr = self.plan, self.outbox.stderr_tail
        error = script_failure(status, channel.last_failure, channel.failures, stderr)
        signed_out = plan.session and not plan.session.profile
        last_url = self._session.state.url if self._session and signed_out else None
        return with_porting_hint(
            error,
            plan.skill,
            Circumstances(plan.called, plan.environment, last_url, stderr, plan.mode != "replay"),
        )

    async def _report(self, output: str, error: SkillcellError | None, screenshot: bytes | None) -> None:
        record, history = self.record, self._parts.history
        redact = self._session.redact if self._session else str
        context = self._evidence.context if self._evidence else {}
        if self._channel:
            self._channel.tell_unheard(error)
        record.outcome = outcome_of(error)
        if error:
            if line := error.details.get("stdout_line"):
                self.outbox.warn(f"The script printed this on stdout: {redact(line)[:200]}")
            record.reason, record.context = error.reason.name, for_history(context) or None
            record.message = storable(without_tokens(redact(error.message)))[:_LONGEST_FAILURE]
            record.hint = storable(redact(error.hint))[:_LONGEST_FAILURE]
        record.timings["browser_ms"] = self._session.audit.browser_seconds * 1000 if self._session else 0
        record.timings["total_ms"] = (time.time() - record.created_at) * 1000
        stderr = redact(self.outbox.stderr_tail)
        if self._evidence:
            stderr = await self._evidence.without_credentials(stderr)
        history.finish(record, without_tokens(stderr), screenshot)
        try:
            if error or not history.may_lag:  # Whoever hears of a failure looks its commands up next.
                await history.flush()
        except SkillcellError as failure:
            self.outbox.warn(f"The history does not have this result yet. {failure.message}")
        if error and error.reason is Reason.OVERLOADED:
            self.outbox.fail_call(error)
            return
        if len(encoded := output.encode()) > LARGEST_INLINE_OUTPUT:
            self.outbox.file(run_pb2.FILE_KIND_OUTPUT, "", encoded)
            output = ""
        exit_code = error.reason.exit_code if error else ExitCode.DONE
        info = run_info(replace(record, context=context or None))
        self.outbox.finish(run_pb2.RunResult(run=info, output=output, exit_code=exit_code))

    def _announce(self) -> None:
        record = self.record
        record.backend = self._parts.sandbox.name
        tier = Tier.Name(Tier.ValueType(record.tier)).removeprefix("TIER_").lower()
        details = {"skill": record.skill, "tier": tier, "digest": record.digest, "backend": record.backend}
        doing = {"test": "Testing", "replay": "Replaying", "record": "Recording"}.get(record.mode, "Running")
        message = f"{doing} {record.skill} ({tier}) on {record.backend}, run {record.id}"
        self.outbox.event(Event(kind=EVENT_KIND_STARTED, message=message, details=details))
        for warning in self.plan.warnings:
            self.outbox.warn(warning)

    def _requester(self) -> Requester:
        return Requester(
            id=self.record.id,
            name=self.record.skill,
            digest=self.record.digest,
            caller=self.plan.caller,
            slot=self.plan.slot,
            locale=self.plan.locale,
            unattended=self.plan.unattended,
            emit=self.outbox.event,
            waiting=self._clock.paused,
            turned_down=self.end,
        )

    @property
    def _patience(self) -> float:
        may_ask = self.plan.mode in ("live", "record") and not self.plan.unattended
        return self._parts.settings.approval_wait if may_ask else 0

    def _start_clock(self, seconds: float, cause: Callable[[], SkillcellError]) -> None:
        self._clock.start(seconds, lambda: self.end(cause()), patience=self._patience)

    def _timed_out(self) -> SkillcellError:
        during = (
            f", during `{self._session.audit.latest_line}`"
            if self._session and self._session.audit.latest_line
            else ""
        )
        message = f"{self.record.skill} timed out after {self.plan.timeout:g} s{during}"
        return SkillcellError(Reason.TIMED_OUT, message, "Allow more with --timeout")

    async def _watch_browser(self, session: BrowserSession) -> None:
        await session.guarded.lost.wait()
        self.end(browser_died())

    async def _watch_memory(self, session: BrowserSession) -> None:
        self.end(await session.guarded.memory.exceeded())

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.record.timings[stage] = (time.perf_counter() - began) * 1000


def _never_started() -> SkillcellError:
    message = f"No cell and browser context within {_START_SECONDS} s"
    return SkillcellError(Reason.SANDBOX_UNAVAILABLE, message, "Run `skillcell doctor`")
