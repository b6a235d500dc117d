"""Signing keys, and the claims of issued tokens. A token itself is never stored."""

import time
from collections.abc import Collection

from sqlalchemy import JSON, Boolean, Column, Connection, Double, LargeBinary, String, Table, select

from skillcell_server.store.schema import metadata

signing_keys = Table(
    "signing_keys",
    metadata,
    Column("id", String, primary_key=True),
    Column("sealed_key", LargeBinary, nullable=False),
    Column("created_at", Double, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", String, primary_key=True),
    Column("key_id", String, nullable=False),
    Column("claims", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("revoked", Boolean, nullable=False),
)


def sealed_keys(connection: Connection) -> list[tuple[str, bytes]]:
    """Oldest first."""
    rows = connection.execute(select(signing_keys).order_by(signing_keys.c.created_at))
    return [(row.id, row.sealed_key) for row in rows]


def add_key(connection: Connection, key_id: str, sealed_key: bytes, *, retire_others: bool) -> None:
    if retire_others:
        connection.execute(signing_keys.delete())
        connection.execute(tokens.update().values(revoked=True))
    connection.execute(signing_keys.insert().values(id=key_id, sealed_key=sealed_key, created_at=time.time()))


def add(
    connection: Connection, token_id: str, key_id: str, claims: dict[str, object], expires: float
) -> None:
    connection.execute(
        tokens.insert().values(
            id=token_id,
            key_id=key_id,
            claims=claims,
            created_at=time.time(),
            expires_at=expires,
            revoked=False,
        )
    )


def in_force(connection: Connection, token_ids: Collection[str]) -> set[str]:
    return set(connection.scalars(select(tokens.c.id).where(tokens.c.id.in_(token_ids), ~tokens.c.revoked)))


def revoked_among(connection: Connection, token_ids: Collection[str]) -> set[str]:
    return set(connection.scalars(select(tokens.c.id).where(tokens.c.id.in_(token_ids), tokens.c.revoked)))


def unexpired(connection: Connection) -> list[tuple[dict[str, object], bool]]:
    """Claims, and whether revoked; newest first."""
    query = select(tokens).where(tokens.c.expires_at > time.time()).order_by(tokens.c.created_at.desc())
    return [(row.claims, row.revoked) for row in connection.execute(query)]


def all_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(select(tokens.c.id)))


def exists(connection: Connection, token_id: str) -> bool:
    return connection.scalar(select(tokens.c.id).where(tokens.c.id == token_id)) is not None


def revoke(connection: Connection, token_ids: Collection[str]) -> None:
    connection.execute(tokens.update().where(tokens.c.id.in_(token_ids)).values(revoked=True))


def forget_expired(connection: Connection) -> None:
    connection.execute(tokens.delete().where(tokens.c.expires_at < time.time()))
