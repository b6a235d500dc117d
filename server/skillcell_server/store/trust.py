"""The digests that an operator has approved, and those that an operator has put under the guard."""

import time

from sqlalchemy import Column, Connection, Double, String, Table, select

from skillcell_server.store.schema import metadata, storable, upsert

trusted_digests = Table(
    "trusted_digests",
    metadata,
    Column("digest", String, primary_key=True),
    Column("skill", String, nullable=False),
    Column("approved_by", String, nullable=False),
    Column("approved_at", Double, nullable=False),
)
# Apart from the approvals, so that withdrawing one does not lift the guard.
guarded_digests = Table("guarded_digests", metadata, Column("digest", String, primary_key=True))


def is_guarded(connection: Connection, digest: str) -> bool:
    return connection.scalar(select(guarded_digests.c.digest).filter_by(digest=digest)) is not None


def all_guarded(connection: Connection) -> frozenset[str]:
    return frozenset(connection.scalars(select(guarded_digests.c.digest)))


def set_guarded(connection: Connection, digest: str, guarded: bool) -> None:
    connection.execute(guarded_digests.delete().filter_by(digest=digest))
    if guarded:
        connection.execute(guarded_digests.insert().values(digest=digest))


def is_approved(connection: Connection, digest: str) -> bool:
    return connection.scalar(select(trusted_digests.c.digest).filter_by(digest=digest)) is not None


def approve(connection: Connection, digest: str, skill: str, subject: str) -> None:
    upsert(
        connection,
        trusted_digests,
        digest=digest,
        skill=storable(skill),
        approved_by=subject,
        approved_at=time.time(),
    )


def withdraw(connection: Connection, digest: str) -> None:
    connection.execute(trusted_digests.delete().filter_by(digest=digest))
