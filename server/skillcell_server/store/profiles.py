"""Profiles: each site's sealed state, who has a slot open, and where it was used."""

import time
import zlib
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass

from sqlalchemy import Boolean, Column, Connection, Double, Integer, LargeBinary, String, Table, func, select

from skillcell_server.store.schema import metadata, upsert

_LOCK_CLASS = 0x5C13

profile_sites = Table(
    "profile_sites",
    metadata,
    Column("slot", String, primary_key=True),
    Column("domain", String, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)
profile_users = Table(
    "profile_users",
    metadata,
    Column("id", String, primary_key=True),
    Column("slot", String, nullable=False),
    Column("name", String, nullable=False),
    Column("replica", String, nullable=False),
    Column("holds_lease", Boolean, nullable=False),
    Column("since", Double, nullable=False),
)
profile_uses = Table(
    "profile_uses",
    metadata,
    Column("slot", String, primary_key=True),
    Column("domain", String, primary_key=True),
    Column("used_by", String, primary_key=True),
    Column("times", Integer, nullable=False),
    Column("last_used_at", Double, nullable=False),
    Column("last_id", String, nullable=False),
)


@dataclass(frozen=True)
class User:
    id: str
    slot: str
    name: str
    replica: str
    holds_lease: bool
    since: float


@dataclass(frozen=True)
class Use:
    slot: str
    domain: str
    used_by: str
    times: int
    last_used_at: float
    last_id: str


def lock_slot(connection: Connection, slot: str) -> None:
    """Until the transaction ends. SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK_CLASS, zlib.crc32(slot.encode()) >> 1)))


def slots(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(profile_sites.c.slot).union(select(profile_users.c.slot))))


def domains(connection: Connection, slot: str) -> list[str]:
    return sorted(connection.scalars(select(profile_sites.c.domain).filter_by(slot=slot)))


def read_site(connection: Connection, slot: str, domain: str) -> bytes | None:
    sealed: bytes | None = connection.scalar(
        select(profile_sites.c.sealed).filter_by(slot=slot, domain=domain)
    )
    return sealed


def write_site(connection: Connection, slot: str, domain: str, sealed: bytes | None) -> None:
    if sealed is None:
        connection.execute(profile_sites.delete().filter_by(slot=slot, domain=domain))
    else:
        upsert(connection, profile_sites, slot=slot, domain=domain, sealed=sealed)


def users(connection: Connection, slot: str) -> list[User]:
    rows = connection.execute(select(profile_users).filter_by(slot=slot).order_by(profile_users.c.since))
    return [User(**row) for row in rows.mappings()]


def add_user(connection: Connection, user: User) -> None:
    connection.execute(profile_users.insert().values(asdict(user)))


def remove_users(connection: Connection, ids: Collection[str]) -> None:
    if ids:
        connection.execute(profile_users.delete().where(profile_users.c.id.in_(ids)))


def note_use(connection: Connection, slot: str, domain: str, used_by: str, user_id: str) -> None:
    key = {"slot": slot, "domain": domain, "used_by": used_by}
    times = connection.scalar(select(profile_uses.c.times).filter_by(**key)) or 0
    upsert(connection, profile_uses, **key, times=times + 1, last_used_at=time.time(), last_id=user_id)


def uses(connection: Connection, slot: str, limit: int | None = None) -> list[Use]:
    """Latest first. An empty slot means all."""
    query = select(profile_uses).order_by(profile_uses.c.last_used_at.desc()).limit(limit)
    return [
        Use(**row) for row in connection.execute(query.filter_by(slot=slot) if slot else query).mappings()
    ]


def forget_uses(connection: Connection, slot: str, chosen: Callable[[str], bool]) -> None:
    for domain in filter(chosen, {use.domain for use in uses(connection, slot)}):
        connection.execute(profile_uses.delete().filter_by(slot=slot, domain=domain))
