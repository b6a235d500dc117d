"""Gives every exception a reason code."""

import errno
import logging

from skillcell.errors import Reason, SkillcellError
from skillcell_runner import errors as runner

_log = logging.getLogger(__name__)

_RUNNER_REASONS: dict[type[Exception], Reason] = {
    runner.SandboxUnavailable: Reason.SANDBOX_UNAVAILABLE,
    runner.CellMisbehaved: Reason.CELL_MISBEHAVED,
    runner.OutOfMemory: Reason.OUT_OF_MEMORY,
    runner.OutputTooLarge: Reason.OUTPUT_TOO_LARGE,
    runner.CellFileError: Reason.COMMAND_FAILED,
}


def as_skillcell_error(fault: BaseException) -> SkillcellError:
    if isinstance(fault, SkillcellError):
        return fault
    if isinstance(fault, runner.RunnerError):
        reason = next(
            (r for kind, r in _RUNNER_REASONS.items() if isinstance(fault, kind)), Reason.SCRIPT_FAILED
        )
        return SkillcellError(reason, fault.message, fault.hint)
    if isinstance(fault, OSError) and fault.errno in (errno.ENOSPC, errno.EDQUOT):
        return SkillcellError(
            Reason.STORE_UNAVAILABLE,
            "The server's disk is full",
            "Free some space; the server needs no restart",
        )
    _log.error("unexpected fault", exc_info=fault)
    return SkillcellError(
        Reason.INTERNAL, f"skillcell hit a fault of its own ({type(fault).__name__})", "See the server's log"
    )
