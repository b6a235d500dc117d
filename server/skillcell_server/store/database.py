"""The database connection. Queries are plain functions, run in a transaction off the event loop."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.store.migrate import migrate

T = TypeVar("T")
SQLITE_FILE = "skillcell.db"
_MOST_PUT_OFF = 10_000


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.shared = engine.dialect.name == "postgresql"
        # SQLite has one writer; one thread means that no query ever waits on its lock.
        self._threads = ThreadPoolExecutor(4 if self.shared else 1, thread_name_prefix="store")
        self.has_failed = False  # since whoever checks its health last saw a write succeed
        self._put_off: deque[Callable[[Connection], object]] = deque(maxlen=_MOST_PUT_OFF)

    @classmethod
    def open(
        cls, url: str | None, home: Path, check: Callable[[Connection], None] = lambda _: None
    ) -> "Database":
        """Connect, and bring the schema up to date. With no URL, use SQLite in the home.

        `check` comes before any write, and may refuse the database.
        """
        database = cls(_create_engine(url, home))
        try:
            database.call_blocking(check)
            database.call_blocking(migrate)
        except SkillcellError as error:
            database.close()
            if isinstance(error.__cause__, DBAPIError):
                error.hint = "Check the disk and SKILLCELL_DATABASE_URL. Restore a damaged file from a backup"
            raise
        return database

    async def call(self, query: Callable[[Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self.call_blocking, query)

    async def tidy(self, write: Callable[[Connection], T]) -> T:
        """`call`, for a write that says that something has ended. One that fails is also put off."""
        try:
            return await self.call(write)
        except SkillcellError:
            self.put_off(write)
            raise

    def put_off(self, write: Callable[[Connection], object]) -> None:
        """Leave it to `catch_up`. It must do no harm if it is made twice."""
        self._put_off.append(write)

    async def catch_up(self) -> None:
        while self._put_off:
            await self.call(self._put_off[0])
            self._put_off.popleft()

    def call_blocking(self, query: Callable[[Connection], T]) -> T:
        try:
            with self.engine.begin() as connection:
                return query(connection)
        except IntegrityError:
            raise
        except DBAPIError as error:
            self.has_failed = True
            cause = str(error.orig).strip().partition("\n")[0]
            raise SkillcellError(
                Reason.STORE_UNAVAILABLE,
                f"The database failed: {cause}",
                "Free some disk space or bring the database back; the server needs no restart",
            ) from error

    def close(self) -> None:
        self._threads.shutdown()
        self.engine.dispose()


def database_url(url: str | None, home: Path) -> URL:
    try:
        return make_url(url) if url else URL.create("sqlite", database=str(home / SQLITE_FILE))
    except (ArgumentError, ValueError):
        raise _bad_url("is not a URL") from None


def sqlite_file(url: str | None, home: Path) -> Path | None:
    parsed = database_url(url, home)
    is_file = parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:")
    return Path(str(parsed.database)) if is_file else None


def _create_engine(url: str | None, home: Path) -> Engine:
    parsed = database_url(url, home)
    kind = parsed.get_backend_name()
    if kind in ("postgres", "postgresql"):
        return _postgresql(parsed)
    if sqlite_file(url, home) is None:
        raise _bad_url("names neither PostgreSQL nor a SQLite file")
    return _sqlite(parsed)


def _postgresql(url: URL) -> Engine:
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args={"connect_timeout": 5, "tcp_user_timeout": 10_000},
        )
    except ImportError:
        raise SkillcellError(
            Reason.BAD_SETTING, "PostgreSQL needs its driver", "Install skillcell[postgres]"
        ) from None


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        # The driver would leave schema changes and reads outside the transaction.
        connection.isolation_level = None
        for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    return engine


def _bad_url(fault: str) -> SkillcellError:
    return SkillcellError(
        Reason.BAD_SETTING,
        f"SKILLCELL_DATABASE_URL {fault}",
        "Use postgresql://USER:PASSWORD@HOST/NAME or sqlite:////PATH",
    )
