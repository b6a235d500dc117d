"""Brings a database up to this version's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from skillcell.errors import Reason, SkillcellError

_MIGRATION_LOCK = 0x5C11


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


def migrate(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        # Replicas start together.
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    try:
        command.upgrade(alembic_config(connection), "head")
    except CommandError as error:
        raise SkillcellError(
            Reason.STORE_UNAVAILABLE,
            f"The database was written by a newer skillcell: {error}",
            "Upgrade skillcell; the database is unchanged",
        ) from error
