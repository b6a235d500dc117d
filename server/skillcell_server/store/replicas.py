"""The servers that share this database, and which of them are alive.

On PostgreSQL a server is alive while it holds its advisory lock, which the database frees the
moment that its connection drops. A restart of the database frees them all, so for a while after one
nobody counts as dead. On SQLite the home's lock leaves room for one server only.
"""

import asyncio
import secrets
import time
from contextlib import suppress

from sqlalchemy import Column, Connection, Integer, String, Table, func, select, text
from sqlalchemy.exc import DBAPIError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.store.database import Database
from skillcell_server.store.schema import metadata, upsert

_LOCK_CLASS = 0x5C12
_COMEBACK_SECONDS = 10  # in which each living replica takes its lock again
_DATABASE_AGE = text("SELECT extract(epoch FROM now() - pg_postmaster_start_time())")
_HELD_LOCKS = text(
    "SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND classid = :class AND granted"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
).bindparams(**{"class": _LOCK_CLASS})

replicas = Table(
    "replicas",
    metadata,
    Column("id", String, primary_key=True),
    Column("lock", Integer, nullable=False),
    Column("address", String, nullable=False),
)


class Replica:
    """This server. Rows that belong to a running server carry its `id`."""

    def __init__(self, database: Database, address: str = "") -> None:
        self.id = secrets.token_hex(6)
        self._database = database
        self._address = address
        self._lock = secrets.randbits(31)
        self._holder: Connection | None = None
        self._all_back_at: float | None = None

    def announce(self) -> None:
        """Count as alive. Blocks; call again now and then, to recover from a database restart."""
        if not self._database.shared or self._still_held():
            return
        try:
            self._holder = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            # So that a machine that vanishes counts as dead within seconds too.
            for setting in ("idle = 4", "interval = 2", "count = 3"):
                self._holder.execute(text(f"SET tcp_keepalives_{setting}"))
            # After a failover the database is old, and only the loss of our own lock tells of it.
            calm_for = self._holder.scalar(_DATABASE_AGE) if self._all_back_at is None else 0
            self._all_back_at = time.monotonic() + _COMEBACK_SECONDS - float(calm_for)
            self._holder.execute(select(func.pg_advisory_lock(_LOCK_CLASS, self._lock)))
            upsert(self._holder, replicas, id=self.id, lock=self._lock, address=self._address)
        except DBAPIError as error:
            self.leave()
            raise SkillcellError(Reason.STORE_UNAVAILABLE, f"The database failed: {error.orig}") from error

    async def check_database(self) -> None:
        """After a failure only a write shows that the database works, as a full one still reads."""
        await asyncio.to_thread(self.announce)
        if self._database.has_failed:
            await self._database.call(self._write_and_undo)
            self._database.has_failed = False

    def _write_and_undo(self, connection: Connection) -> None:
        connection.execute(replicas.insert().values(id=f"{self.id}-probe", lock=0, address=""))
        connection.execute(replicas.delete().where(replicas.c.id == f"{self.id}-probe"))

    def alive(self, connection: Connection) -> dict[str, str]:
        """The address of each living replica, by id."""
        found = {self.id: self._address}
        if self._database.shared:
            rows = connection.execute(select(replicas)).all()
            held = set(connection.scalars(_HELD_LOCKS))
            in_doubt = self._lock not in held or time.monotonic() < (self._all_back_at or 0)
            found |= {row.id: row.address for row in rows if in_doubt or row.lock in held}
        return found

    def forget_dead(self, connection: Connection) -> None:
        known = set(connection.scalars(select(replicas.c.id)))
        connection.execute(replicas.delete().where(replicas.c.id.in_(known - self.alive(connection).keys())))

    def leave(self) -> None:
        if self._holder is not None:
            self._holder.invalidate()
            self._holder.close()
            self._holder = None

    def _still_held(self) -> bool:
        if self._holder is not None:
            with suppress(DBAPIError):
                self._holder.execute(select(1))
                return True
            self.leave()
        return False
