"""One line of the doctor's report."""

from dataclasses import dataclass
from enum import StrEnum

from skillcell_server.base.faults import as_skillcell_error


class FindingState(StrEnum):
    OK = "ok"
    WARNING = "warning"  # Skills run, with less than all of skillcell.
    FAILED = "failed"  # No skill runs.


@dataclass(frozen=True)
class Finding:
    name: str
    state: FindingState
    detail: str
    hint: str = ""


def failure(name: str, fault: Exception) -> Finding:
    error = as_skillcell_error(fault)
    return Finding(name, FindingState.FAILED, error.message, error.hint)
