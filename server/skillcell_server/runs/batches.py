"""The batches under way on this server. They hold cells and files between runs, so they have a budget."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.arguments import CheckedArguments
from skillcell.v1.run_pb2 import BatchAccepted, BatchStart, RunEachRequest, RunEachResponse, RunRequest
from skillcell_server.auth.revocations import Revocations
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.rate_limits import SiteTimes
from skillcell_server.runs.batch import Batch
from skillcell_server.runs.batch_run import BatchFiles, BatchTerms
from skillcell_server.runs.plan import Planner
from skillcell_server.runs.run import RunParts
from skillcell_server.runs.runs import Runs, stopping
from skillcell_server.runs.spool import Spool
from skillcell_server.session.pacing import BatchLimits

ReadStart = Callable[[], Awaitable[RunEachRequest]]

_MEMORY_BYTES = 256 * 1024 * 1024
_LIGHT_BYTES = 1024 * 1024
_CLOSING_SECONDS = 15


@dataclass(frozen=True)
class _Admitted:
    subject: str
    jobs: int
    weight: int
    task: asyncio.Task[None]


class Batches:
    def __init__(self, runs: Runs, planner: Planner, parts: RunParts, revocations: Revocations) -> None:
        self._runs, self._planner, self._parts, self._revocations = runs, planner, parts, revocations
        self._turns = SiteTimes()
        self._active: dict[Batch, _Admitted] = {}

    async def stream(
        self, caller: Caller, read_start: ReadStart, rest: AsyncIterator[RunEachRequest]
    ) -> AsyncGenerator[RunEachResponse, None]:
        """Closing the stream early ends the batch."""
        self._jobs_for(caller, 1, 0)  # first, so that a burst is refused before any work
        parts = self._parts
        files = BatchFiles(Spool(parts.settings.home), parts.uploads, self._runs.har_parser)
        try:
            async with self._runs.planning.take(caller.token_id):
                batch, jobs = await self._admit(caller, _start_of(await read_start()), files, rest)
        except BaseException:
            files.close_for_good()
            raise
        try:
            yield RunEachResponse(accepted=BatchAccepted(jobs=jobs, window=batch.window))
            async for message in batch.messages():
                yield message
        finally:
            batch.abandon()

    async def drain(self, seconds: float) -> None:
        """No more inputs start. `Runs.drain` sees to those under way."""
        for batch in self._active:
            batch.stop(stopping())
        if tasks := [admitted.task for admitted in self._active.values()]:
            await asyncio.wait(tasks, timeout=seconds + _CLOSING_SECONDS)

    async def _admit(
        self, caller: Caller, start: BatchStart, files: BatchFiles, rest: AsyncIterator[RunEachRequest]
    ) -> tuple[Batch, int]:
        settings = self._parts.settings
        # This plan is never run. It refuses what would be refused whatever the input.
        any_input = CheckedArguments([], caller.hosts or ("example.invalid",), [])
        plan = await self._planner.plan(caller, start.run, arguments=any_input)
        await files.take(plan, start.run, settings.max_transfer_bytes)
        await files.load(plan)
        self._runs.require_open_to(caller)
        # Jobs would each start with the same token, and a site that replaces it would end the sign-in.
        has_profile = bool(plan.session and plan.session.profile)
        jobs = self._jobs_for(caller, 1 if has_profile else start.jobs or 1, files.weight)
        terms = BatchTerms(files, BatchLimits(settings.batch_rate, self._turns), start.same_session)
        batch = Batch(
            _template(start.run), plan, terms, jobs, runs=self._runs, planner=self._planner, parts=self._parts
        )
        if has_profile and start.jobs > 1:
            batch.warn(
                "A batch with a profile runs one input at a time, since a site may end a sign-in that two "
                "sessions use at once. To go faster, give each part of the list its own signed-in --slot"
            )
        elif jobs < start.jobs:
            batch.warn(f"The server has room for {jobs} of the {start.jobs} jobs")
        # Its runs have their own watches, for which a revoke waits.
        unwatch = self._revocations.watch(caller.token_id, batch.revoke)

        async def live() -> None:
            try:
                await batch.live(rest)
            finally:
                unwatch()
                files.close_for_good()
                del self._active[batch]

        self._active[batch] = _Admitted(caller.subject, jobs, files.weight, asyncio.create_task(live()))
        return batch, jobs

    def _jobs_for(self, caller: Caller, wanted: int, weight: int) -> int:
        """All batches have as many jobs as there are places for runs, and one subject has half."""
        places, others = self._parts.settings.max_running, self._active.values()
        own = sum(other.jobs for other in others if other.subject == caller.subject)
        free = min(places - sum(other.jobs for other in others), max(1, places // 2) - own)
        held = sum(other.weight for other in others if other.weight > _LIGHT_BYTES)
        if free < 1 or (weight > _LIGHT_BYTES and held and held + weight > _MEMORY_BYTES):
            message = "Other batches take all the room, and nothing was started"
            raise SkillcellError(Reason.OVERLOADED, message, "Try again when one has ended")
        return min(wanted, free)


def _start_of(first: RunEachRequest) -> BatchStart:
    if not first.HasField("start"):
        raise SkillcellError(Reason.BAD_USAGE, "A batch's first message must be `start`")
    if first.start.run.record or first.start.run.test or first.start.run.trace:
        raise SkillcellError(
            Reason.BAD_USAGE, "A batch cannot record, test or trace", "Do that with a single run"
        )
    return first.start


def _template(request: RunRequest) -> RunRequest:
    """Without its files, which the batch has taken."""
    request.skill.ClearField("files")
    request.ClearField("inputs")
    if request.HasField("har"):
        request.replay = True
    template = RunRequest()
    template.CopyFrom(request)  # A cleared field's memory stays with its message.
    return template
