"""Runs and browses as `runs`, `logs` and the console report them."""

from collections.abc import Iterable

from sqlalchemy import Connection

from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import run_pb2
from skillcell.v1.run_pb2 import GetRunResponse, Outcome, RunInfo
from skillcell_server.base.convert import timestamp
from skillcell_server.policy.caller import Caller
from skillcell_server.runs.outcome import run_info
from skillcell_server.store import approvals, browses, runs, writes

_NAMED_MATCHES = 5


def listed(
    connection: Connection, limit: int, subject: str | None, skill: str, outcomes: Iterable[Outcome.ValueType]
) -> list[RunInfo]:
    try:
        names = [
            Outcome.Name(outcome).removeprefix("OUTCOME_") if outcome else "" for outcome in set(outcomes)
        ]
    except ValueError:
        raise SkillcellError(Reason.BAD_USAGE, "`outcomes` has a value that is no Outcome") from None
    records = runs.newest(connection, limit, subject, skill, outcomes=names)
    return _with_waiting(connection, [run_info(record) for record in records])


def find(connection: Connection, caller: Caller, run_id: str) -> runs.RunRecord:
    record = runs.find(connection, run_id)
    if record is None or not caller.sees(record.subject):
        raise SkillcellError(Reason.NOT_FOUND, f"There is no run {run_id[:64]!r}", "See `skillcell runs`")
    return record


def search(connection: Connection, caller: Caller, text: str) -> RunInfo:
    """A run's id, a skill's name, or the start of a run's or a browse's id. Empty means the last run."""
    subject = caller.only_subject
    if (record := runs.find(connection, text)) and caller.sees(record.subject):
        return run_info(record)
    if last := runs.newest(connection, 1, subject, text):
        return run_info(last[0])
    if not text:
        raise SkillcellError(Reason.NOT_FOUND, "There are no runs yet", "Start one with `skillcell run NAME`")
    matches = [
        *map(run_info, runs.newest(connection, _NAMED_MATCHES, subject, id_prefix=text)),
        *map(_browse_info, browses.with_id_prefix(connection, text, _NAMED_MATCHES, subject)),
    ]
    if not matches:
        raise SkillcellError(Reason.NOT_FOUND, f"There is no run {text[:64]!r}", "See `skillcell runs`")
    if len(matches) > 1:
        some = ", ".join(match.id for match in matches[:_NAMED_MATCHES])
        raise SkillcellError(
            Reason.BAD_USAGE, f"Several ids start with {text!r}, such as {some}", "Give more of the id"
        )
    return matches[0]


def report(connection: Connection, run: RunInfo, most_commands: int, skip: int) -> GetRunResponse:
    return GetRunResponse(
        run=_with_waiting(connection, [run])[0],
        stderr=runs.stderr_of(connection, run.id),
        commands=map(_command, runs.audit_of(connection, run.id, most_commands, min(skip, 2**31 - 1))),
        writes=[] if skip else map(_write, writes.of(connection, run.id)),
    )


def _with_waiting(connection: Connection, found: list[RunInfo]) -> list[RunInfo]:
    if unfinished := [run for run in found if not run.outcome]:
        pending = approvals.pending_by_owner(connection)
        for run in unfinished:
            run.waiting_for = pending.get(run.id, "")
    return found


def _browse_info(browse: browses.BrowseRecord) -> RunInfo:
    return RunInfo(
        id=browse.id,
        skill="browse",
        mode="browse",
        subject=browse.subject,
        created_at=timestamp(browse.created_at),
        outcome=run_pb2.OUTCOME_UNSPECIFIED if browse.open else run_pb2.OUTCOME_SUCCEEDED,
    )


def _command(line: runs.AuditLine) -> run_pb2.CommandRecord:
    return run_pb2.CommandRecord(
        at=timestamp(line.at),
        line=line.line,
        status=line.status,
        reason=line.reason,
        duration_ms=line.duration_ms,
        page_status=line.page_status,
    )


def _write(line: writes.WriteLine) -> run_pb2.WriteRecord:
    return run_pb2.WriteRecord(
        at=timestamp(line.at),
        method=line.method,
        url=line.url,
        fate=line.fate,
        sent=line.sent,
        count=line.times,
        command=line.command,
    )
