"""Secrets, with their values sealed."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import JSON, Boolean, Column, Connection, Double, LargeBinary, String, Table, false, select

from skillcell_server.store.schema import metadata, upsert

secrets = Table(
    "secrets",
    metadata,
    Column("name", String, primary_key=True),
    Column("hosts", JSON, nullable=False),
    Column("any_field", Boolean, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("totp", Boolean, nullable=False, server_default=false()),
)


@dataclass(frozen=True)
class StoredSecret:
    name: str
    hosts: list[str]
    any_field: bool
    sealed: bytes
    updated_at: float
    totp: bool = False


def put(connection: Connection, secret: StoredSecret) -> None:
    upsert(connection, secrets, **asdict(secret))


def find(connection: Connection, names: Collection[str] | None) -> list[StoredSecret]:
    """None means all of them."""
    query = select(secrets).order_by(secrets.c.name)
    if names is not None:
        query = query.where(secrets.c.name.in_(names))
    return [StoredSecret(**row) for row in connection.execute(query).mappings()]


def remove(connection: Connection, name: str) -> bool:
    return connection.execute(secrets.delete().filter_by(name=name)).rowcount > 0
