"""A batch under way: it starts a run for each input, in order, and passes on what the runs say."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from skillcell.errors import CHECK_BEFORE_REPEATING, ExitCode, Reason, SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_WARNING, Event, Failure
from skillcell.v1.run_pb2 import BatchEnded, RunEachRequest, RunEachResponse, RunRequest
from skillcell_server.auth.keyring import bad_token
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.policy.rate_limits import site_of
from skillcell_server.runs.batch_run import BatchRun, BatchTerms
from skillcell_server.runs.lane import Lane
from skillcell_server.runs.plan import Planner, RunPlan
from skillcell_server.runs.queue import Ticket
from skillcell_server.runs.run import RunParts
from skillcell_server.runs.runs import Runs

_WINDOW_FOR_A_JOB = 4
_MOST_UNSENT = 8
_MOST_OUTAGES_IN_A_ROW = 3
_FULL_QUEUE_SECONDS = 0.5
_INPUTS_OWN_FAULT = (Reason.BAD_ARGUMENT, Reason.TOO_LARGE, Reason.OUTSIDE_TOKEN)


class Batch:
    def __init__(
        self,
        template: RunRequest,
        plan: RunPlan,
        terms: BatchTerms,
        jobs: int,
        *,
        runs: Runs,
        planner: Planner,
        parts: RunParts,
    ) -> None:
        """`template` and `plan` lack only an input's arguments."""
        self.window = _WINDOW_FOR_A_JOB * jobs
        self._template, self._plan, self._terms = template, plan, terms
        self._runs, self._planner, self._parts = runs, planner, parts
        self._lanes = [Lane(parts.sandbox, parts.sessions, self.warn) for _ in range(jobs)]
        self._free: asyncio.LifoQueue[Lane] = asyncio.LifoQueue()  # so that no more cells start than needed
        for lane in self._lanes:
            self._free.put_nowait(lane)
        self._inputs: asyncio.Queue[list[str] | None] = asyncio.Queue(self.window)
        self._unsent: asyncio.Queue[RunEachResponse | None] = asyncio.Queue()
        self._has_room = asyncio.Event()
        self._under_way: dict[BatchRun, asyncio.Task[None]] = {}
        self._dispatching: asyncio.Task[None] | None = None
        self._stopped: SkillcellError | None = None
        self._abandoned = False
        self._answered = self._outages = 0

    async def messages(self) -> AsyncIterator[RunEachResponse]:
        while (message := await self._unsent.get()) is not None:
            self._has_room.set()
            yield message

    async def live(self, requests: AsyncIterator[RunEachRequest]) -> None:
        """Returns when nothing of the batch is left."""
        reading = asyncio.create_task(self._read(requests))
        try:
            if not self._stopped:
                self._dispatching = asyncio.create_task(self._dispatch())
                await asyncio.wait([self._dispatching])
            if self._under_way:
                await asyncio.wait(self._under_way.values())
            await self._release_lanes()
        finally:
            reading.cancel()
            failure = _failure(self._stopped) if self._stopped else None
            self._unsent.put_nowait(
                RunEachResponse(ended=BatchEnded(answered=self._answered, failure=failure))
            )
            self._unsent.put_nowait(None)

    def stop(self, cause: SkillcellError, *, cancel: bool = False) -> None:
        """No more inputs start. The first cause counts."""
        self._stopped = self._stopped or cause
        if self._dispatching:
            self._dispatching.cancel()
        for run in self._under_way if cancel else ():
            run.end(SkillcellError(cause.reason, cause.message, cause.hint or CHECK_BEFORE_REPEATING))

    def revoke(self) -> None:
        for lane in self._lanes:
            lane.cut_network()
        self.stop(
            SkillcellError(Reason.BAD_TOKEN, "The token that started this batch was revoked"), cancel=True
        )

    def abandon(self) -> None:
        self._abandoned = True
        self._has_room.set()
        self.stop(
            SkillcellError(Reason.CANCELLED, "The caller cancelled the batch or went away"), cancel=True
        )

    def warn(self, message: str) -> None:
        if self._unsent.qsize() < 100 * _MOST_UNSENT:  # A page can cause these without end.
            self._unsent.put_nowait(RunEachResponse(event=Event(kind=EVENT_KIND_WARNING, message=message)))

    async def _read(self, requests: AsyncIterator[RunEachRequest]) -> None:
        try:
            async for request in requests:
                if request.HasField("stop"):
                    stopped = SkillcellError(Reason.CANCELLED, "The caller stopped the batch")
                    self.stop(stopped, cancel=request.stop.cancel)
                elif not request.HasField("input"):
                    raise SkillcellError(Reason.BAD_USAGE, "After `start`, a batch takes `input` and `stop`")
                elif not self._stopped:
                    await self._inputs.put(list(request.input.args))
            await self._inputs.put(None)
        except SkillcellError as error:
            self.stop(error)
        except Exception:
            self.stop(SkillcellError(Reason.BAD_USAGE, "A message of the batch could not be read"))

    async def _dispatch(self) -> None:
        """Cancelling it loses nothing: an input's run starts and is counted in one step."""
        try:
            while (args := await self._next_input()) is not None:
                lane = await self._free.get()
                await self._wait_for_room()
                try:
                    plan = await self._plan_for(args)
                except SkillcellError as error:
                    if error.reason not in _INPUTS_OWN_FAULT:
                        raise
                    self._unsent.put_nowait(RunEachResponse(index=self._answered, refused=_failure(error)))
                    self._free.put_nowait(lane)
                else:
                    self._start(plan, lane, await self._take_place())
                self._answered += 1
        except Exception as fault:
            self._stopped = self._stopped or as_skillcell_error(fault)

    async def _next_input(self) -> list[str] | None:
        """Cells and sessions are not kept for a caller that has gone quiet."""
        while self._inputs.empty():
            with suppress(TimeoutError):
                async with asyncio.timeout(self._parts.settings.browse_idle):
                    return await self._inputs.get()
            if not self._under_way:
                await self._release_lanes()
        return self._inputs.get_nowait()

    async def _plan_for(self, args: list[str]) -> RunPlan:
        """Rights are decided anew, so trust that is withdrawn counts from the next input on."""
        if not self._plan.skill.manifest.hosts_from_args and self._plan.session:
            for host in self._plan.session.rules.sites.hosts:
                await asyncio.sleep(self._terms.limits.pause_left(site_of(f"https://{host}")))
        request, named = RunRequest(), {arg.partition("=")[0] for arg in args}
        request.CopyFrom(self._template)
        request.args[:] = [*(arg for arg in request.args if arg.partition("=")[0] not in named), *args]
        return await self._planner.plan(self._plan.caller, request, self._plan.skill)

    async def _take_place(self) -> Ticket:
        """Each input queues like any run, so other tokens get their turns."""
        queue, caller = self._runs.queue, self._plan.caller
        while True:
            try:
                ticket = queue.join(caller.token_id)
            except SkillcellError:
                await asyncio.sleep(_FULL_QUEUE_SECONDS)
                continue
            try:
                queue.ready(ticket, 0)
                if await asyncio.shield(ticket):
                    self._runs.require_open_to(caller)
                    if time.time() >= caller.expires_at:
                        raise bad_token("has expired")
                    return ticket
            except BaseException:
                queue.leave(caller.token_id, ticket)
                raise
            queue.leave(caller.token_id, ticket)

    def _start(self, plan: RunPlan, lane: Lane, ticket: Ticket) -> None:
        run = BatchRun(plan, self._runs.new_record(plan), self._parts, self._terms, lane)
        self._runs.start(run, ticket)
        self._under_way[run] = asyncio.create_task(self._follow(self._answered, run, lane))

    async def _follow(self, index: int, run: BatchRun, lane: Lane) -> None:
        try:
            async for message in run.outbox.backlog:
                await self._wait_for_room()
                if not self._abandoned:
                    self._unsent.put_nowait(RunEachResponse(index=index, run=message))
            self._stop_if_hopeless(run)
        except SkillcellError as error:
            self._unsent.put_nowait(RunEachResponse(index=index, refused=_failure(error)))
            self.stop(error)
        finally:
            run.outbox.backlog.close()
            await run.is_over.wait()
            del self._under_way[run]
            self._free.put_nowait(lane)

    async def _wait_for_room(self) -> None:
        while self._unsent.qsize() >= _MOST_UNSENT and not self._abandoned:
            self._has_room.clear()
            await self._has_room.wait()

    def _stop_if_hopeless(self, run: BatchRun) -> None:
        """One bad input stops no other, but some failures would meet every one of them."""
        record, reason = run.record, Reason[run.record.reason] if run.record.reason else None
        self._outages = self._outages + 1 if reason and reason.exit_code is ExitCode.UNAVAILABLE else 0
        nobody_is_there = reason is Reason.APPROVAL_NEEDED and not self._plan.unattended
        # For a skill that never signs in, it is only this input's page that is private.
        signs_in = (session := run.plan.session) and (session.profile or session.secrets != ())
        is_signed_out = reason is Reason.SIGN_IN_NEEDED and signs_in
        if reason and (nobody_is_there or is_signed_out or self._outages >= _MOST_OUTAGES_IN_A_ROW):
            self.stop(SkillcellError(reason, record.message, record.hint))

    async def _release_lanes(self) -> None:
        releasing = asyncio.gather(*(lane.release() for lane in self._lanes), return_exceptions=True)
        for fault in filter(None, await asyncio.shield(releasing)):
            self.warn(f"Closing the browser failed: {as_skillcell_error(fault).message}")


def _failure(error: SkillcellError) -> Failure:
    return Failure(reason=error.reason.name, message=error.message, hint=error.hint)
