"""Interactive browses: who opened each, where it went, and its sealed steps and recording."""

import time
from dataclasses import dataclass, field, fields

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    select,
)

from skillcell_server.store.replicas import Replica
from skillcell_server.store.runs import forget_logs
from skillcell_server.store.schema import metadata, storable

# Transcripts are large and hold page content, so they go long before their browse's row.
_KEPT_TRANSCRIPTS = 50
_TRANSCRIPT_SECONDS = 24 * 3600

browses = Table(
    "browses",
    metadata,
    Column("id", String, primary_key=True),
    Column("subject", String, nullable=False),
    Column("slot", String, nullable=False),
    Column("hosts", JSON, nullable=False),
    Column("intent", Text, nullable=False),
    Column("profile", Boolean, nullable=False),
    Column("exclusive", Boolean, nullable=False),
    Column("replica", String, nullable=False),
    Column("created_at", Double, nullable=False, index=True),
    Column("used_at", Double, nullable=False),
    Column("open", Boolean, nullable=False, index=True),
    Column("commands", Integer, nullable=False),
    Column("visited", JSON, nullable=False),
    Column("sealed_steps", LargeBinary),
    Column("sealed_har", LargeBinary),
)


@dataclass
class BrowseRecord:
    id: str
    subject: str
    slot: str
    hosts: list[str]
    intent: str
    profile: bool
    exclusive: bool
    replica: str
    created_at: float
    used_at: float
    open: bool = True
    commands: int = 0
    # For each host, the skills that it had then: name, hosts, description and triggers.
    visited: dict[str, list[dict[str, str | list[str]]]] = field(default_factory=dict)


_RECORDS = select(*(browses.c[column.name] for column in fields(BrowseRecord)))


def add(connection: Connection, record: BrowseRecord) -> None:
    connection.execute(browses.insert(), vars(record))


def update(connection: Connection, browse_id: str, values: dict[str, object]) -> None:
    connection.execute(browses.update().where(browses.c.id == browse_id), values)


def find(connection: Connection, browse_id: str) -> BrowseRecord | None:
    row = connection.execute(_RECORDS.where(browses.c.id == storable(browse_id))).first()
    return BrowseRecord(*row) if row else None


def last_used(connection: Connection, limit: int, **equal: object) -> list[BrowseRecord]:
    """Most recently used first. `equal` filters by column."""
    query = _RECORDS.filter_by(**equal).order_by(browses.c.used_at.desc()).limit(limit)
    return [BrowseRecord(*row) for row in connection.execute(query)]


def with_id_prefix(
    connection: Connection, prefix: str, limit: int, subject: str | None
) -> list[BrowseRecord]:
    query = _RECORDS.where(browses.c.id.startswith(storable(prefix), autoescape=True)).limit(limit)
    if subject is not None:
        query = query.where(browses.c.subject == subject)
    return [BrowseRecord(*row) for row in connection.execute(query)]


def sealed_transcript(connection: Connection, browse_id: str) -> tuple[bytes, bytes] | None:
    row = connection.execute(
        select(browses.c.sealed_steps, browses.c.sealed_har).filter_by(id=browse_id)
    ).first()
    return (row[0], row[1]) if row and row[0] and row[1] else None


def close_orphans(connection: Connection, replica: Replica) -> None:
    owners = set(connection.scalars(select(browses.c.replica).where(browses.c.open)))
    if dead := owners - replica.alive(connection).keys():
        connection.execute(
            browses.update().where(browses.c.open, browses.c.replica.in_(dead)).values(open=False)
        )


def prune(connection: Connection, keep: int, keep_for: float) -> None:
    newest = select(browses.c.id).order_by(browses.c.used_at.desc())
    used_at, closed = browses.c.used_at, ~browses.c.open
    stale = closed & ((used_at < time.time() - keep_for) | browses.c.id.not_in(newest.limit(keep)))
    forget_logs(connection, select(browses.c.id).where(stale))
    connection.execute(browses.delete().where(stale))
    old = (used_at < time.time() - _TRANSCRIPT_SECONDS) | browses.c.id.not_in(newest.limit(_KEPT_TRANSCRIPTS))
    connection.execute(
        browses.update()
        .where(closed, old, browses.c.sealed_steps.is_not(None))
        .values(sealed_steps=None, sealed_har=None)
    )
