"""Runs, and the audit line of each browser command."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    Select,
    String,
    Table,
    Text,
    select,
)

from skillcell.errors import CHECK_BEFORE_REPEATING, Reason
from skillcell_server.store.replicas import Replica
from skillcell_server.store.schema import metadata, native_insert, storable
from skillcell_server.store.writes import writes

runs = Table(
    "runs",
    metadata,
    Column("id", String, primary_key=True),
    Column("skill", String, nullable=False),
    Column("tier", Integer, nullable=False),
    Column("digest", String, nullable=False),
    Column("backend", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("mode", String, nullable=False),
    Column("replica", String, nullable=False),
    Column("created_at", Double, nullable=False, index=True),
    Column("outcome", String, nullable=False, index=True),
    Column("reason", String, nullable=False),
    Column("message", Text, nullable=False),
    Column("hint", Text, nullable=False),
    Column("timings", JSON, nullable=False),
    Column("stderr", Text, nullable=False, default=""),
    Column("screenshot", LargeBinary),
    Column("context", JSON),
    Index(None, "subject", "created_at"),
)

# `owner` is the id of a run or of a browse.
commands = Table(
    "commands",
    metadata,
    Column("owner", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("line", Text, nullable=False),
    Column("status", Integer, nullable=False),
    Column("reason", String, nullable=False),
    Column("duration_ms", Double, nullable=False),
    Column("page_status", Integer, nullable=False, server_default="0"),
)


@dataclass
class RunRecord:
    id: str
    skill: str
    tier: int
    digest: str
    backend: str
    subject: str
    mode: str
    replica: str
    created_at: float
    outcome: str = ""  # a v1 Outcome without its prefix; empty until the run ends
    reason: str = ""
    message: str = ""
    hint: str = ""
    timings: dict[str, float] = field(default_factory=dict)
    context: dict[str, Any] | None = None  # the fields of a v1 FailureContext


@dataclass(frozen=True)
class AuditLine:
    owner: str
    position: int
    at: float
    line: str
    status: int
    reason: str
    duration_ms: float
    page_status: int = 0  # of the page that the command loaded


_RECORDS = select(*(runs.c[column.name] for column in fields(RunRecord)))


def add(connection: Connection, record: RunRecord) -> None:
    connection.execute(runs.insert(), vars(record))


def remove(connection: Connection, run_id: str) -> None:
    connection.execute(runs.delete().where(runs.c.id == run_id))


def finish(connection: Connection, record: RunRecord, stderr: str, screenshot: bytes | None) -> None:
    connection.execute(
        runs.update().where(runs.c.id == record.id),
        {
            "backend": record.backend,
            "outcome": record.outcome,
            "reason": record.reason,
            "message": storable(record.message),
            "hint": storable(record.hint),
            "timings": record.timings,
            "stderr": storable(stderr),
            "screenshot": screenshot,
            "context": record.context,
        },
    )


def add_audit(connection: Connection, lines: Sequence[AuditLine]) -> None:
    """A batch comes again when the answer to its commit was lost."""
    if lines:
        rows = [vars(line) | {"line": storable(line.line)} for line in lines]
        connection.execute(native_insert(connection, commands).on_conflict_do_nothing(), rows)


def find(connection: Connection, run_id: str) -> RunRecord | None:
    row = connection.execute(_RECORDS.where(runs.c.id == storable(run_id))).first()
    return RunRecord(*row) if row else None


def newest(
    connection: Connection,
    limit: int,
    subject: str | None = None,
    skill: str = "",
    *,
    outcomes: Sequence[str] = (),
    id_prefix: str = "",
) -> list[RunRecord]:
    query = _RECORDS.order_by(runs.c.created_at.desc()).limit(limit)
    if subject is not None:
        query = query.where(runs.c.subject == subject)
    if skill:
        query = query.where(runs.c.skill == storable(skill))
    if outcomes:
        query = query.where(runs.c.outcome.in_(outcomes))
    if id_prefix:
        query = query.where(runs.c.id.startswith(storable(id_prefix), autoescape=True))
    return [RunRecord(*row) for row in connection.execute(query)]


def stderr_of(connection: Connection, run_id: str) -> str:
    return connection.scalar(select(runs.c.stderr).where(runs.c.id == run_id)) or ""


def screenshot_of(connection: Connection, run_id: str) -> bytes | None:
    screenshot: bytes | None = connection.scalar(select(runs.c.screenshot).where(runs.c.id == run_id))
    return screenshot


def audit_of(connection: Connection, owner: str, limit: int, start: int = 0) -> list[AuditLine]:
    query = select(commands).where(commands.c.owner == owner, commands.c.position >= start)
    return [AuditLine(*row) for row in connection.execute(query.order_by(commands.c.position).limit(limit))]


def interrupt_orphans(connection: Connection, replica: Replica) -> None:
    """End the runs of servers that died."""
    unfinished = runs.c.outcome == ""
    owners = set(connection.scalars(select(runs.c.replica).where(unfinished).distinct()))
    if dead := owners - replica.alive(connection).keys():
        connection.execute(
            runs.update()
            .where(unfinished, runs.c.replica.in_(dead))
            .values(
                outcome="INTERRUPTED",
                reason=Reason.INTERRUPTED.name,
                message="The server died during the run",
                hint=CHECK_BEFORE_REPEATING,
            )
        )


def forget_logs(connection: Connection, owners: Select[tuple[str]]) -> None:
    """Delete the commands and writes of these runs or browses."""
    for table in (commands, writes):
        connection.execute(table.delete().where(table.c.owner.in_(owners)))


def prune(connection: Connection, keep: int, keep_for: float) -> None:
    newest_first = select(runs.c.created_at).order_by(runs.c.created_at.desc())
    oldest_kept = connection.scalar(newest_first.offset(keep - 1).limit(1)) or 0
    stale = (runs.c.created_at < max(oldest_kept, time.time() - keep_for)) & (runs.c.outcome != "")
    forget_logs(connection, select(runs.c.id).where(stale))
    connection.execute(runs.delete().where(stale))
