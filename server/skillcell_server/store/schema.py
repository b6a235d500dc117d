"""The tables' shared metadata. Times are stored as seconds since the epoch."""

import importlib
import pkgutil
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, MetaData, Table

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)


def all_tables() -> MetaData:
    """The metadata, with every module of this package loaded into it."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
    return metadata


def native_insert(connection: Connection, table: Table) -> Any:
    """The database's own INSERT, which can say what to do on a conflict."""
    return importlib.import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)


def upsert(connection: Connection, table: Table, **values: object) -> None:
    """Insert a row, or overwrite the one with the same primary key."""
    keys = [column.name for column in table.primary_key]
    insert = native_insert(connection, table).values(values)
    connection.execute(insert.on_conflict_do_update(index_elements=keys, set_=values))


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and neither database takes a lone surrogate."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
