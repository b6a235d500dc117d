"""A batch's requests and its stream of replies, apart from how they travel."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, cast

from skillcell.errors import CHECK_BEFORE_REPEATING, Reason, SkillcellError
from skillcell.rpc.runs import RunCall, RunFailed, RunOptions, argument_texts, is_utf8
from skillcell.rpc.status import error_from_failure
from skillcell.v1 import run_pb2
from skillcell.v1.common_pb2 import Event, File, SkillRef

# An error stands for an input that could not be read. It is answered in its place, and nothing is run.
Input = Mapping[str, object] | Sequence[str] | SkillcellError

_LARGEST_INPUT_BYTES = 1024 * 1024  # Far over the server's limit, and under that of a message.


class BatchOptions(TypedDict, total=False):
    """The keyword arguments of `run_each`. `args` are for every input that does not name them itself."""

    jobs: int
    same_session: bool
    args: Mapping[str, object] | Sequence[str]
    timeout: float
    replay: bool
    har: Path | File | None
    files: Mapping[str, bytes]
    profile: bool
    slot: str
    unattended: bool
    guard: bool
    locale: str
    environment: Mapping[str, str]
    on_event: Callable[[Event], None]
    on_stderr: Callable[[bytes], None]


@dataclass
class InputResult:
    """What became of one input: an output or an error."""

    index: int
    args: Input
    run_id: str = ""  # Empty if no run is known to have begun.
    output: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    error: SkillcellError | None = None
    is_final: bool = field(default=False, repr=False)

    @property
    def ok(self) -> bool:
        return self.error is None

    def json(self) -> Any:
        import json

        if self.error:
            raise self.error
        return json.loads(self.output)


class BatchCall:
    """Holds at most a window of inputs, and gives their results in the order in which they came."""

    def __init__(self, skill: str | Path | SkillRef, options: BatchOptions) -> None:
        if not 0 <= options.get("jobs", 1) < 2**32:
            raise SkillcellError(Reason.BAD_USAGE, f"{options['jobs']} is not a number of jobs")
        self._options = options
        self.template = RunCall(skill, cast(RunOptions, {**options, "inputs": options.get("files", {})}))
        self._window = self._taken = self._sent = 0
        self._waiting: deque[InputResult] = deque()
        self._running: dict[int, tuple[InputResult, RunCall]] = {}  # by the server's number
        self._failure: BaseException | None = None
        self._closed = False
        self.has_ended = False

    def start(self, request: run_pb2.RunRequest) -> run_pb2.RunEachRequest:
        """`request` is the template's, once its large files are uploaded."""
        jobs, same_session = self._options.get("jobs", 1), self._options.get("same_session", False)
        return run_pb2.RunEachRequest(
            start=run_pb2.BatchStart(run=request, jobs=jobs, same_session=same_session)
        )

    @property
    def wants_input(self) -> bool:
        return not (self._closed or self.has_ended) and len(self._waiting) < self._window

    @property
    def has_all_answers(self) -> bool:
        """Until then the stream stays open, for a stop."""
        return self._closed and not self._running

    def add(self, args: Input) -> run_pb2.RunEachRequest | None:
        result = InputResult(self._taken, args)
        self._taken += 1
        self._waiting.append(result)
        try:
            request = _input_request(args)
        except SkillcellError as error:
            result.error, result.is_final = error, True
            return None
        self._running[self._sent] = result, RunCall(SkillRef(), self._listeners(result.index))
        self._sent += 1
        return request

    def close(self, failure: BaseException | None = None) -> None:
        """No more inputs come. A failure to get them is raised once the others have their results."""
        self._closed, self._failure = True, self._failure or failure

    def receive(self, reply: run_pb2.RunEachResponse) -> None:
        match reply.WhichOneof("item"):
            case "accepted":
                self._window = reply.accepted.window
            case "event" if "on_event" in self._options:
                self._options["on_event"](reply.event)
            case "refused":
                result, _ = self._running.pop(reply.index)
                result.error, result.is_final = error_from_failure(reply.refused), True
            case "run":
                self._receive_for(reply.index, reply.run)
            case "ended":
                self._end(reply.ended)

    def break_off(self, cause: SkillcellError) -> None:
        """The stream has failed, so any input that was sent may have run."""
        for result, _ in self._running.values():
            began = f"during run {result.run_id}" if result.run_id else "and this input may have run"
            message = f"The batch's connection broke {began}: {cause.message}"
            result.error = SkillcellError(Reason.INTERRUPTED, message, CHECK_BEFORE_REPEATING)
            result.is_final = True
        if cause.reason is Reason.SERVER_UNAVAILABLE:  # which would say that nothing was started
            cause = SkillcellError(Reason.INTERRUPTED, cause.message, cause.hint)
        self._running.clear()
        self._failure, self.has_ended = cause, True

    def take_results(self) -> Iterator[InputResult]:
        while self._waiting and self._waiting[0].is_final:
            yield self._waiting.popleft()

    def finish(self) -> None:
        if self._failure:
            raise self._failure

    def _end(self, ended: run_pb2.BatchEnded) -> None:
        self.has_ended = True
        if unanswered := [number for number in self._running if number < ended.answered]:
            self.break_off(SkillcellError(Reason.INTERRUPTED, f"Input {unanswered[0]} has no result"))
        elif self._running or not self._closed:
            self._failure = self._failure or error_from_failure(ended.failure)

    def _receive_for(self, number: int, message: run_pb2.RunResponse) -> None:
        result, call = self._running[number]
        result.run_id = message.run_id
        call.receive(message)
        if message.HasField("result"):
            ran = call.finish()
            result.output, result.files = ran.output, ran.files
            result.error, result.is_final = None if ran.ok else RunFailed(ran), True
            del self._running[number]

    def _listeners(self, index: int) -> RunOptions:
        def on_event(event: Event) -> None:
            event.details["input"] = str(index)
            if "on_event" in self._options:
                self._options["on_event"](event)

        return {"check": False, "on_event": on_event, "on_stderr": self._options.get("on_stderr", _ignore)}


def stop_request(*, cancel: bool) -> run_pb2.RunEachRequest:
    return run_pb2.RunEachRequest(stop=run_pb2.BatchStop(cancel=cancel))


def _input_request(args: Input) -> run_pb2.RunEachRequest:
    if isinstance(args, SkillcellError):
        raise args
    if isinstance(args, str) or not isinstance(args, Mapping | Sequence):
        raise SkillcellError(Reason.BAD_ARGUMENT, 'An input is a mapping of arguments, such as {"url": "…"}')
    if isinstance(args, Mapping) and any("=" in str(name) for name in args):
        raise SkillcellError(Reason.BAD_ARGUMENT, 'The name of an argument cannot hold "="')
    texts = argument_texts(args)
    if not all(isinstance(text, str) and is_utf8(text) for text in texts):
        raise SkillcellError(Reason.BAD_ARGUMENT, "An argument is not Unicode text")
    request = run_pb2.RunEachRequest(input=run_pb2.BatchInput(args=texts))
    if request.ByteSize() > _LARGEST_INPUT_BYTES:
        raise SkillcellError(Reason.TOO_LARGE, "The arguments are too large", "Pass data as a file")
    return request


def _ignore(_data: bytes) -> None:
    pass
