"""The runs under way on this server."""

import asyncio
import io
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import dataclass, field

from skillcell.errors import CHECK_BEFORE_REPEATING, Reason, SkillcellError
from skillcell.v1.common_pb2 import Event
from skillcell.v1.run_pb2 import FILE_KIND_OUTPUT, RunRequest, RunResponse, RunResult
from skillcell_server.auth.revocations import Revocations
from skillcell_server.base.cutoff import Cutoff, current_cutoff
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.base.logs import current_run
from skillcell_server.base.turns import Turns
from skillcell_server.library.library import Skill
from skillcell_server.policy.caller import Caller
from skillcell_server.runs.plan import Planner, RunPlan
from skillcell_server.runs.queue import FairQueue, Ticket, overloaded
from skillcell_server.runs.run import Run, RunParts
from skillcell_server.runs.run_files import RunFiles
from skillcell_server.runs.spool import Spool
from skillcell_server.store.runs import RunRecord

ReadRequest = Callable[[], Awaitable[RunRequest]]
Adapt = Callable[[RunPlan], RunPlan]  # for callers inside the server, once the rights are decided

_RESULT_LEAVES_SECONDS = 0.002  # A write holds the interpreter, which the result needs first.

_log = logging.getLogger(__name__)


def stopping() -> SkillcellError:
    return SkillcellError(
        Reason.SERVER_UNAVAILABLE, "The server is stopping, and nothing was started", "Try again"
    )


@dataclass
class Collected:
    """A whole run, for callers inside the server."""

    result: RunResult = field(default_factory=RunResult)
    stderr: bytes = b""
    events: list[Event] = field(default_factory=list)
    files: dict[tuple[int, str], bytes] = field(default_factory=dict)  # by FileKind and path

    @property
    def output(self) -> str:
        return self.result.output or self.files.get((FILE_KIND_OUTPUT, ""), b"").decode()


class Runs:
    def __init__(
        self,
        planner: Planner,
        parts: RunParts,
        revocations: Revocations,
        replica_id: str,
        on_end: Callable[[str, Mapping[str, float]], None],
    ) -> None:
        self.queue = FairQueue(parts.settings.max_running, parts.settings.max_queued_runs)
        self._planner = planner
        self._parts = parts
        self._revocations = revocations
        self._replica_id = replica_id
        self._on_end = on_end
        self._active: dict[str, tuple[Run, asyncio.Task[None]]] = {}
        self.planning = Turns(each=2, total=8)
        self.har_parser = ThreadPoolExecutor(1, thread_name_prefix="har")  # so, one process at a time
        self._draining = False

    async def stream(
        self,
        caller: Caller,
        request: RunRequest | ReadRequest,
        skill: Skill | None = None,
        adapt: Adapt | None = None,
    ) -> AsyncGenerator[RunResponse, None]:
        """Closing the stream early ends the run. `skill` stands in for the request's own."""
        ticket = self.queue.join(caller.token_id)  # first, so that a burst is refused before any work
        files = RunFiles(Spool(self._parts.settings.home), self._parts.uploads, self.har_parser)
        try:
            async with self.planning.take(caller.token_id):
                plan = await self._plan(caller, request, skill, files, ticket, adapt)
            self.require_open_to(caller)
        except BaseException:
            files.close()
            self.queue.leave(caller.token_id, ticket)
            raise
        run = Run(plan, files, self.new_record(plan), self._parts)
        self.start(run, ticket)
        del plan  # The call may last far longer than the run.
        try:
            async for message in run.outbox.backlog:
                yield message
        finally:
            run.end(SkillcellError(Reason.CANCELLED, "The caller cancelled the run or went away"))
            run.outbox.backlog.close()

    def require_open_to(self, caller: Caller) -> None:
        self._revocations.require_in_force(caller.token_id)
        if self._draining:
            raise stopping()

    def new_record(self, plan: RunPlan) -> RunRecord:
        return RunRecord(
            id=secrets.token_hex(6),
            skill=plan.skill.manifest.name,
            tier=plan.skill.tier,
            digest=plan.skill.folder.digest,
            backend=self._parts.sandbox.name,
            subject=plan.caller.subject,
            mode=plan.mode,
            replica=self._replica_id,
            created_at=time.time(),
        )

    async def collect(
        self, caller: Caller, request: RunRequest, skill: Skill | None = None, adapt: Adapt | None = None
    ) -> Collected:
        collected, files = Collected(), defaultdict[tuple[int, str], io.BytesIO](io.BytesIO)
        stderr = io.BytesIO()
        async with aclosing(self.stream(caller, request, skill, adapt)) as messages:
            async for message in messages:
                stderr.write(message.stderr)
                if message.HasField("event"):
                    collected.events.append(message.event)
                elif message.HasField("file"):
                    files[message.file.kind, message.file.path].write(message.file.data)
                    await asyncio.sleep(0)
                elif message.HasField("result"):
                    collected.result = message.result
        collected.stderr, collected.files = stderr.getvalue(), {key: f.getvalue() for key, f in files.items()}
        self._revocations.require_in_force(caller.token_id)  # or its ending would be held against the skill
        return collected

    async def cancel(self, run_id: str) -> bool:
        if run_id not in self._active:
            return False
        run, task = self._active[run_id]
        run.end(SkillcellError(Reason.CANCELLED, "The run was cancelled"))
        await asyncio.shield(task)
        return run.record.reason == Reason.CANCELLED.name

    async def drain(self, seconds: float) -> None:
        """Take no more runs, and give those under way, queued ones too, `seconds` to end."""
        self._draining = True
        if tasks := [task for _, task in self._active.values()]:
            await asyncio.wait(tasks, timeout=seconds)
            self.interrupt()
            await asyncio.wait(tasks)

    def interrupt(self) -> None:
        message = "The server stopped during the run"
        for run, _ in self._active.values():
            run.end(SkillcellError(Reason.INTERRUPTED, message, CHECK_BEFORE_REPEATING))

    async def _plan(
        self,
        caller: Caller,
        given: RunRequest | ReadRequest,
        skill: Skill | None,
        files: RunFiles,
        ticket: Ticket,
        adapt: Adapt | None,
    ) -> RunPlan:
        """The request is read only now, and is gone when this returns."""
        if ticket.done():  # It lost its spot meanwhile.
            raise overloaded()
        request = given if isinstance(given, RunRequest) else await given()
        plan = await self._planner.plan(caller, request, skill)
        plan = adapt(plan) if adapt else plan
        await files.take(plan, request, self._parts.settings.max_transfer_bytes)
        self.queue.ready(ticket, files.weight)
        return plan if ticket.done() else await files.put_away(plan)

    def start(self, run: Run, ticket: Ticket) -> None:
        """The run gives up its ticket when it ends."""
        cutoff = Cutoff()

        def revoked() -> asyncio.Task[None]:
            cutoff.cut()
            run.end(SkillcellError(Reason.BAD_TOKEN, "The token that started this run was revoked"))
            return task

        unwatch = self._revocations.watch(run.plan.caller.token_id, revoked)
        task = asyncio.create_task(self._live(run, ticket, cutoff))
        task.add_done_callback(lambda _: cutoff.cut())  # Nothing that it began may outlive the watch.
        task.add_done_callback(lambda _: unwatch())
        self._active[run.record.id] = run, task

    async def _live(self, run: Run, ticket: Ticket, cutoff: Cutoff) -> None:
        current_cutoff.set(cutoff)
        record = run.record
        current_run.set(record.id)
        try:
            # A run that cannot be put on record does not start.
            await self._parts.history.begin(record)
            _log.info("run accepted", extra={"skill": record.skill, "subject": record.subject})
            await run.live(ticket)
            await asyncio.sleep(0)  # The result leaves first.
            _log.info(
                "run ended", extra={"outcome": record.outcome, "reason": record.reason, **record.timings}
            )
            self._on_end(record.outcome, record.timings)
            if run.is_stored_at_once:
                await asyncio.sleep(_RESULT_LEAVES_SECONDS)
                await self._parts.history.settle()
        except Exception as fault:
            run.outbox.fail_call(as_skillcell_error(fault))
        finally:
            await run.free_memory()
            self.queue.leave(run.plan.caller.token_id, ticket)
            del self._active[record.id]
