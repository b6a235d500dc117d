"""Work that may outlast a tool call: a client gives up after about a minute, and a person takes longer."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcp.types import CallToolResult

from skillcell.errors import Reason, SkillcellError
from skillcell.mcp.replies import Answer, Pending, Replies
from skillcell.terminal import one_line
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_ENDED, EVENT_KIND_APPROVAL_REQUESTED, Event

WAIT_SECONDS = 45
MAX_JOBS = 64
_MAX_NOTES = 1000

Report = Callable[[float, float | None, str], Awaitable[None]]
Work = Callable[["ToolJob"], Awaitable[Answer]]


class ToolJob:
    def __init__(self, work: Work) -> None:
        self.handle = f"job-{secrets.token_hex(4)}"
        self.notes: list[str] = []
        self.questions: dict[str, Event] = {}  # By id. A write can be held while a handoff waits.
        self.question_is_new = False
        self.changed = asyncio.Event()
        self.task = asyncio.create_task(self._do(work))
        self.task.add_done_callback(lambda _: self.changed.set())

    def note(self, text: str) -> None:
        if len(self.notes) < _MAX_NOTES:
            self.notes.append(text)
            self.changed.set()

    def event(self, event: Event) -> None:
        if event.kind == EVENT_KIND_APPROVAL_REQUESTED:
            self.questions[event.details["id"]], self.question_is_new = event, True
            self.changed.set()
            return
        if event.kind == EVENT_KIND_APPROVAL_ENDED:
            self.questions.pop(event.details["id"], None)
            self.question_is_new = bool(self.questions)
        self.note(event.message)

    def take_notes(self) -> list[str]:
        notes, self.notes = self.notes, []
        return notes

    async def _do(self, work: Work) -> Answer:
        try:
            return await work(self)
        except SkillcellError as error:
            return Answer(error=error)


class ToolJobs:
    """One connection's work. A result is kept until it is collected, so nothing must be done twice."""

    def __init__(self, replies: Replies) -> None:
        self._replies = replies
        self._jobs: dict[str, ToolJob] = {}

    async def start(self, work: Work, report: Report) -> CallToolResult:
        if len(self._jobs) >= MAX_JOBS:
            hint = f"Collect or cancel them with resume: {', '.join(list(self._jobs)[:5])}, ..."
            return self._failed(SkillcellError(Reason.OVERLOADED, f"{MAX_JOBS} calls are pending", hint))
        job = ToolJob(work)
        self._jobs[job.handle] = job
        try:
            return await self._follow(job, report, WAIT_SECONDS)
        except BaseException:
            # The client never learnt the handle, so nobody could resume it.
            job.task.cancel()
            self._jobs.pop(job.handle, None)
            raise

    async def resume(self, handle: str, report: Report, *, seconds: float, cancel: bool) -> CallToolResult:
        job = self._jobs.get(handle)
        if job is None:
            message = "Nothing is pending under that handle"
            return self._failed(
                SkillcellError(Reason.NOT_FOUND, message, "Each result can be collected only once")
            )
        if cancel:
            job.task.cancel()
            await asyncio.wait([job.task])
        return await self._follow(job, report, seconds)

    def tell_all(self, text: str) -> None:
        for job in self._jobs.values():
            job.note(text)

    async def close(self) -> None:
        tasks = [job.task for job in self._jobs.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _follow(self, job: ToolJob, report: Report, seconds: float) -> CallToolResult:
        reported = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not job.task.done() and not job.question_is_new:
                    job.changed.clear()
                    for note in job.notes[reported:]:
                        reported += 1
                        await report(reported, None, one_line(note[:500]))
                    await job.changed.wait()
        if not job.task.done():
            job.question_is_new = False
            return self._replies.pending(_pending(job), job.take_notes())
        self._jobs.pop(job.handle, None)
        if job.task.cancelled():
            return self._failed(SkillcellError(Reason.CANCELLED, "It was cancelled"))
        return self._replies.of(job.task.result(), job.take_notes())

    def _failed(self, error: SkillcellError) -> CallToolResult:
        return self._replies.of(Answer(error=error))


def _pending(job: ToolJob) -> Pending:
    if not job.questions:
        return Pending(handle=job.handle, waiting_for="work", message="It is still under way.")
    question = [*job.questions.values()][-1]
    message = f"Only your user can answer this, so tell them now: {one_line(question.message)}."
    details = question.details
    if details.get("kind") == "write":
        message += " Nothing has been sent. Do not repeat the step or try another way."
        if details.get("name"):
            lasting = "--until-closed" if details.get("skill") == "browse" else "--always"
            message += f" They can add {lasting} to allow that endpoint, or --block to drop it and go on."
    return Pending(handle=job.handle, waiting_for="person", message=message, details=dict(details))
