"""The log of writes: where each was to go, and what became of it. No field of a write is stored here."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Boolean, Column, Connection, Double, Integer, String, Table, Text, select

from skillcell_server.store.schema import metadata, native_insert

# `owner` is the id of a run or of a browse.
writes = Table(
    "writes",
    metadata,
    Column("owner", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("method", String, nullable=False),
    Column("url", Text, nullable=False),
    Column("fate", String, nullable=False),
    Column("sent", Boolean, nullable=False),
    Column("command", String, nullable=False),
    Column("times", Integer, nullable=False),
)


@dataclass(frozen=True)
class WriteLine:
    owner: str
    position: int
    at: float
    method: str  # empty, like `url`, in a line that counts the writes beyond the log's limit
    url: str
    fate: str
    sent: bool
    command: str
    times: int = 1


def save(connection: Connection, lines: Iterable[WriteLine]) -> None:
    """A line comes again when its count has grown."""
    if rows := [vars(line) for line in lines]:
        insert = native_insert(connection, writes)
        keys = [writes.c.owner, writes.c.position]
        connection.execute(
            insert.on_conflict_do_update(index_elements=keys, set_={"times": insert.excluded.times}), rows
        )


def of(connection: Connection, owner: str) -> list[WriteLine]:
    query = (
        select(writes).filter_by(owner=owner).order_by(writes.c.method == "", writes.c.at, writes.c.position)
    )
    return [WriteLine(*row) for row in connection.execute(query)]
