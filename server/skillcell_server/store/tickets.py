"""One-time tickets to the console, by their hash. Any replica can redeem one."""

import time

from sqlalchemy import Column, Connection, Double, LargeBinary, String, Table, select

from skillcell_server.store.schema import metadata

console_tickets = Table(
    "console_tickets",
    metadata,
    Column("hash", String, primary_key=True),
    Column("sealed_token", LargeBinary, nullable=False),
    Column("expires_at", Double, nullable=False),
)


def add(connection: Connection, ticket_hash: str, sealed_token: bytes, expires_at: float) -> None:
    connection.execute(console_tickets.delete().where(console_tickets.c.expires_at <= time.time()))
    connection.execute(
        console_tickets.insert().values(hash=ticket_hash, sealed_token=sealed_token, expires_at=expires_at)
    )


def spend(connection: Connection, ticket_hash: str) -> bytes | None:
    """The sealed token, for only the first of those who ask in time."""
    wanted = (console_tickets.c.hash == ticket_hash) & (console_tickets.c.expires_at > time.time())
    sealed: bytes | None = connection.scalar(select(console_tickets.c.sealed_token).where(wanted))
    return sealed if sealed and connection.execute(console_tickets.delete().where(wanted)).rowcount else None
