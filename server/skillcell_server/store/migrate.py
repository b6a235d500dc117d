"""Brings a database up to this version's schema. Alembic is large, so it loads only when it has work."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, func, inspect, select

from skillcell.errors import Reason, SkillcellError
from skillcell_server.store.schema import all_tables

HEAD = "0004"  # the newest revision in migrations/versions

_MIGRATION_LOCK = 0x5C11
_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def migrate(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        # Replicas start together.
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    if not inspect(connection).has_table(_version.name):
        all_tables().create_all(connection, checkfirst=False)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=HEAD))
    elif connection.scalars(select(_version)).all() != [HEAD]:
        run_migrations(connection)


def run_migrations(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise SkillcellError(
            Reason.STORE_UNAVAILABLE,
            f"The database was written by a newer skillcell: {error}",
            "Upgrade skillcell; the database is unchanged",
        ) from error
