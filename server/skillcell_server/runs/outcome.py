"""Says why a run ended, and describes it in the API's terms."""

import signal
from collections.abc import Iterable

from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.v1.common_pb2 import Failure, FailureContext, Tier
from skillcell.v1.run_pb2 import Outcome, RunInfo, Timings
from skillcell_server.base.convert import timestamp
from skillcell_server.store.runs import RunRecord

_OUTCOMES = {
    ExitCode.SKILL_FAILED: "FAILED",
    ExitCode.BAD_USAGE: "FAILED",
    ExitCode.REFUSED: "REFUSED",
    ExitCode.UNAVAILABLE: "UNAVAILABLE",
    ExitCode.TIMED_OUT: "TIMED_OUT",
    ExitCode.CANCELLED: "CANCELLED",
}


def outcome_of(error: SkillcellError | None) -> str:
    if error is None:
        return "SUCCEEDED"
    return "INTERRUPTED" if error.reason is Reason.INTERRUPTED else _OUTCOMES[error.reason.exit_code]


def script_failure(
    status: int, last: SkillcellError | None, recent: Iterable[SkillcellError], stderr: str
) -> SkillcellError:
    """A script died of a command's failure if that command was its last, or its last words quote it."""
    last_words = stderr[-4000:]
    quoted = (error for error in reversed(list(recent)) if error.message[:200] in last_words)
    if cause := last or next(quoted, None):
        # Bad usage of a command is the skill's fault, not its caller's.
        reason = Reason.COMMAND_FAILED if cause.reason.exit_code is ExitCode.BAD_USAGE else cause.reason
        hint = cause.hint.replace("`snapshot` shows", "the screenshot shows")  # The page has gone by now.
        return SkillcellError(reason, cause.message, hint, cause.details)
    if status < 0:
        how = (
            f"was killed by signal {-status} ({signal.strsignal(-status) if -status < signal.NSIG else '?'})"
        )
    else:
        how = f"exited with status {status}"
    return SkillcellError(Reason.SCRIPT_FAILED, f"The script {how}")


def run_info(record: RunRecord) -> RunInfo:
    context = FailureContext(**record.context) if record.context else None
    return RunInfo(
        id=record.id,
        skill=record.skill,
        tier=Tier.ValueType(record.tier),
        digest=record.digest,
        backend=record.backend,
        subject=record.subject,
        mode=record.mode,
        created_at=timestamp(record.created_at),
        outcome=Outcome.Value(f"OUTCOME_{record.outcome or 'UNSPECIFIED'}"),
        failure=Failure(reason=record.reason, message=record.message, hint=record.hint, context=context)
        if record.reason
        else None,
        timings=Timings(**record.timings) if record.timings else None,
    )
