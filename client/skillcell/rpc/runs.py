"""A run's request and its stream of replies, apart from how they travel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypedDict, TypeVar

from skillcell.config import PREFIX
from skillcell.errors import CHECK_BEFORE_REPEATING, Reason, SkillcellError
from skillcell.rpc.files import as_files, read_file, skill_ref
from skillcell.rpc.status import error_from_failure
from skillcell.v1 import run_pb2
from skillcell.v1.common_pb2 import Event, File, SkillRef

_FOR_ANY_SKILL = ("LANG", "LC_ALL", "LC_CTYPE", "TERM", "TZ")

_ResultT_co = TypeVar("_ResultT_co", covariant=True)


class StreamingCall(Protocol[_ResultT_co]):
    """A streaming call as its caller sees it: send `request`, `receive` each reply, then `finish`."""

    @property
    def request(self) -> Any: ...

    def receive(self, reply: Any) -> None: ...

    def finish(self) -> _ResultT_co: ...


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `run`. At most one of replay, har, record and test may be given."""

    args: Mapping[str, object] | Sequence[str]
    timeout: float
    replay: bool
    har: Path | File | None
    record: bool
    test: bool
    inputs: Mapping[str, bytes]
    profile: bool
    slot: str
    unattended: bool
    guard: bool
    trace: bool
    locale: str
    environment: Mapping[str, str]
    on_event: Callable[[Event], None]
    on_stderr: Callable[[bytes], None]
    check: bool


class Result:
    """A run that has ended, with all that it gave back."""

    def __init__(
        self, result: run_pb2.RunResult, output: str, files: dict[str, bytes], recording: bytes | None
    ) -> None:
        self.run = result.run
        self.exit_code = result.exit_code
        self.output = output
        self.files = files
        self.recording = recording
        self.screenshot: bytes | None = None  # a PNG of the page, if the run failed
        self.trace: bytes | None = None

    @property
    def ok(self) -> bool:
        return self.run.outcome == run_pb2.OUTCOME_SUCCEEDED

    def json(self) -> Any:
        import json

        return json.loads(self.output)

    def check(self) -> None:
        if not self.ok:
            raise RunFailed(self)


class RunFailed(SkillcellError):
    """A run that began and did not succeed."""

    def __init__(self, result: Result) -> None:
        cause = error_from_failure(result.run.failure)
        super().__init__(cause.reason, cause.message, cause.hint, {**cause.details, "run_id": result.run.id})
        self.result = result


class RunCall:
    """The StreamingCall of one run."""

    def __init__(self, skill: str | Path | SkillRef, options: RunOptions) -> None:
        self._options = options
        self._environment = _sendable(options.get("environment", {}))
        self._pieces: dict[tuple[int, str], list[bytes]] = {}
        self._result: run_pb2.RunResult | None = None
        self._run_id = ""
        self.request = _request(skill if isinstance(skill, SkillRef) else skill_ref(skill), options)
        self.request.offer_environment = "environment" in options
        self.request.environment.update({k: v for k, v in self._environment.items() if k in _FOR_ANY_SKILL})

    def add_environment(self, refusal: SkillcellError) -> bool:
        """Answer the server's word that the skill is approved. True means: send the request again."""
        digest = refusal.details.get("digest")
        if refusal.reason is not Reason.ENVIRONMENT_WANTED or not digest:
            return False
        if not self.request.offer_environment or self.request.environment_digest:
            return False
        self.request.environment.update(self._environment)
        self.request.environment_digest = digest
        return True

    def check_not_cut_off(self, failure: SkillcellError) -> None:
        """A server that is lost during a run must not read as one that started nothing."""
        if self._run_id and failure.reason is Reason.SERVER_UNAVAILABLE:
            raise SkillcellError(
                Reason.INTERRUPTED,
                f"The connection to the server broke during run {self._run_id}",
                f"{CHECK_BEFORE_REPEATING}: skillcell logs {self._run_id}",
                {"run_id": self._run_id},
            ) from failure

    def receive(self, reply: run_pb2.RunResponse) -> None:
        self._run_id = reply.run_id
        match reply.WhichOneof("item"):
            case "event" if "on_event" in self._options:
                reply.event.details.setdefault("run_id", reply.run_id)
                self._options["on_event"](reply.event)
            case "stderr" if "on_stderr" in self._options:
                self._options["on_stderr"](reply.stderr)
            case "file":
                self._pieces.setdefault((reply.file.kind, reply.file.path), []).append(reply.file.data)
            case "result":
                self._result = reply.result

    def finish(self) -> Result:
        if self._result is None:
            raise SkillcellError(
                Reason.INTERRUPTED, "The server ended the run with no result", "See `skillcell runs`"
            )
        output, files, recording = self._result.output, {}, None
        for (kind, path), pieces in self._pieces.items():
            if kind == run_pb2.FILE_KIND_OUT:
                files[path] = b"".join(pieces)
            elif kind == run_pb2.FILE_KIND_RECORDING:
                recording = b"".join(pieces)
            elif kind == run_pb2.FILE_KIND_OUTPUT:
                output = b"".join(pieces).decode()
        result = Result(self._result, output, files, recording)
        result.screenshot = b"".join(self._pieces.get((run_pb2.FILE_KIND_SCREENSHOT, ""), ())) or None
        result.trace = b"".join(self._pieces.get((run_pb2.FILE_KIND_TRACE, ""), ())) or None
        if self._options.get("check", True):
            result.check()
        return result


def _request(skill: SkillRef, options: RunOptions) -> run_pb2.RunRequest:
    modes = [mode for mode in ("replay", "har", "record", "test") if options.get(mode)]
    if len(modes) > 1:
        raise SkillcellError(Reason.BAD_USAGE, f"{' and '.join(modes)} do not go together", "Choose one")
    request = run_pb2.RunRequest(
        skill=skill,
        args=argument_texts(options.get("args", ())),
        timeout_seconds=options.get("timeout", 0),
        inputs=as_files(options.get("inputs", {})),
        profile=options.get("profile", False),
        slot=options.get("slot", ""),
        unattended=options.get("unattended", False),
        guard=options.get("guard", False),
        trace=options.get("trace", False),
        locale=options.get("locale", ""),
    )
    if har := options.get("har"):
        request.har.CopyFrom(File(path=har.name, content=read_file(har)) if isinstance(har, Path) else har)
    elif modes:
        setattr(request, modes[0], True)
    return request


def argument_texts(args: Mapping[str, object] | Sequence[str]) -> Sequence[str]:
    return [f"{k}={_argument(v)}" for k, v in args.items()] if isinstance(args, Mapping) else args


def _argument(value: object) -> str:
    if isinstance(value, bool | list | dict):
        import json

        return json.dumps(value, ensure_ascii=False)
    return str(value)


def _sendable(environment: Mapping[str, str]) -> dict[str, str]:
    """Leave out our own credentials, and what protobuf cannot carry because it is not UTF-8."""
    return {
        name: value
        for name, value in environment.items()
        if not name.startswith(PREFIX) and name != "GSTACK_TOKEN" and is_utf8(name + value)
    }


def is_utf8(text: str) -> bool:
    return text.isascii() or not any("\ud800" <= character <= "\udfff" for character in text)
