"""`run_skill` with `each`: a batch, whose results come back together."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress

from skillcell.aio_batch import AsyncBatchResults
from skillcell.batchfiles.lines import as_json, result_line
from skillcell.errors import Reason, SkillcellError
from skillcell.mcp.jobs import ToolJob
from skillcell.mcp.replies import MAX_KEPT_CHARACTERS, Answer, parsed
from skillcell.mcp.workspace import Workspace
from skillcell.v1.common_pb2 import EVENT_KIND_NAVIGATED, EVENT_KIND_STARTED, Event

MOST_INPUTS = 1000
_CANCELLING_SECONDS = 15

Each = Sequence[Mapping[str, object]]


def within_limit(each: Each) -> Each:
    """Returns the inputs without their nulls, which stand for arguments that are not given."""
    if len(each) > MOST_INPUTS:
        hint = "Send them in parts, or use `skillcell run --each FILE`"
        raise SkillcellError(Reason.TOO_LARGE, f"`each` takes at most {MOST_INPUTS:,} inputs", hint)
    return [{name: value for name, value in args.items() if value is not None} for args in each]


def tell_of(job: ToolJob, event: Event) -> None:
    if event.kind not in (EVENT_KIND_STARTED, EVENT_KIND_NAVIGATED) and event.message not in job.notes:
        job.event(event)


async def collect(results: AsyncBatchResults, each: Each, job: ToolJob, workspace: Workspace) -> Answer:
    """Even a batch that is cancelled gives its results so far, so that no input is run twice."""
    lines: list[str] = []
    failures: list[SkillcellError] = []

    async def read() -> SkillcellError | None:
        size = 0
        try:
            async with results:
                async for result in results:
                    number = result.index + 1
                    lines.append(
                        result_line(as_json(each[result.index]), result.output, result.error, result.run_id)
                    )
                    failures.extend(filter(None, [result.error]))
                    for note in await asyncio.to_thread(workspace.save, result.files):
                        job.note(f"Input {number}: {note}")
                    if number % max(10, len(each) // 10) == 0:
                        job.note(f"{number} of {len(each)} inputs are done")
                    if (size := size + len(lines[-1])) > MAX_KEPT_CHARACTERS // 2:
                        job.note("The results are too large to hold more")
                        results.stop()
        except SkillcellError as error:
            return error
        return None

    reading = asyncio.create_task(read())
    try:
        await asyncio.shield(reading)
    except asyncio.CancelledError:
        results.stop(cancel=True)
        with suppress(TimeoutError):
            await asyncio.wait_for(reading, _CANCELLING_SECONDS)
        if reading.cancelled():
            raise
    if (stopped := reading.result()) and not lines:
        raise stopped
    return parsed(f"[{','.join(lines)}]", error=_verdict(stopped, failures, len(lines), len(each)))


def _verdict(
    stopped: SkillcellError | None, failures: Sequence[SkillcellError], done: int, count: int
) -> SkillcellError | None:
    if stopped:
        message = (
            f"Stopped after {done} of {count} inputs, and nothing was run for the rest. {stopped.message}"
        )
        return SkillcellError(stopped.reason, message, stopped.hint or "Do not send the first ones again")
    if failures:
        hint = "Read each `error`. Do not send the inputs that have an `output` again"
        return SkillcellError(failures[0].reason, f"{len(failures)} of {count} inputs failed", hint)
    return None
