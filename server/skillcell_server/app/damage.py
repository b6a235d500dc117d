"""Names damage to what the server stores: before it starts, when nothing may be written, and as it runs."""

import hashlib
import shutil
from pathlib import Path

from sqlalchemy import Connection, inspect

from skillcell.errors import Reason, SkillcellError
from skillcell_server.auth.cipher import key_path, load_cipher
from skillcell_server.base.home import write_private
from skillcell_server.base.settings import Settings
from skillcell_server.store import tokens
from skillcell_server.store.database import Database, database_url, sqlite_file

_LEAST_FREE_BYTES = 1024 * 1024
_IN_USE = "operator.token"  # A server writes it once its database has a signing key.
_WHICH_DATABASE = "database.id"


def open_intact_database(settings: Settings) -> Database:
    file, had_rows = sqlite_file(settings.database_url, settings.home), _had_rows(settings)
    if file and not _has_bytes(file):
        # Connecting would write a header, and delete a write-ahead log that may hold the last rows.
        if had_rows or (file.exists() and key_path(settings.key_file, settings.home).exists()):
            raise _emptied(settings)
        load_cipher(settings.key_file, settings.home)  # First, so that no database is ever without its key.

    def check(connection: Connection) -> None:
        has_table = inspect(connection).has_table(tokens.signing_keys.name)
        if keys := tokens.sealed_keys(connection) if has_table else []:
            if not key_path(settings.key_file, settings.home).exists() and not settings.key_file:
                raise _lost_key(settings)
            load_cipher(settings.key_file, settings.home).open(keys[-1][1], f"signing key {keys[-1][0]}")
        elif had_rows:
            raise _emptied(settings)

    return Database.open(settings.database_url, settings.home, check)


def note_database(settings: Settings) -> None:
    """So that a new DATABASE_URL is not taken for an emptied database."""
    if _noted_database(settings) != _database_id(settings):
        write_private(settings.home / _WHICH_DATABASE, _database_id(settings).encode())


def check_disks(settings: Settings) -> None:
    file = sqlite_file(settings.database_url, settings.home)
    for folder in filter(None, (settings.home, file and file.parent, settings.uploads_dir)):
        if folder.exists() and shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
            raise SkillcellError(
                Reason.STORE_UNAVAILABLE,
                f"The disk that holds {folder} is full",
                "Free some space; the server needs no restart",
            )
    if file and not _has_bytes(file):
        raise _emptied(settings)
    if not key_path(settings.key_file, settings.home).exists():
        raise _lost_key(settings)


def _has_bytes(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


def _had_rows(settings: Settings) -> bool:
    return (settings.home / _IN_USE).exists() and _noted_database(settings) in ("", _database_id(settings))


def _noted_database(settings: Settings) -> str:
    path = settings.home / _WHICH_DATABASE
    return path.read_text() if path.exists() else ""


def _database_id(settings: Settings) -> str:
    if not settings.database_url:
        return "home"
    url = database_url(settings.database_url, settings.home)
    return hashlib.sha256(repr((url.host, url.port, url.database)).encode()).hexdigest()


def _emptied(settings: Settings) -> SkillcellError:
    file = sqlite_file(settings.database_url, settings.home)
    leftovers = [str(path) for path in (file, settings.home / _IN_USE) if path and path.exists()]
    return SkillcellError(
        Reason.STORE_UNAVAILABLE,
        f"The database {file or 'at SKILLCELL_DATABASE_URL'} is "
        f"{'missing' if file and not file.exists() else 'empty'}, but this home has been in use",
        "Restore it from a backup. To start again with no tokens, approvals, secrets, sign-ins or history,"
        f" delete {' and '.join(leftovers)}",
    )


def _lost_key(settings: Settings) -> SkillcellError:
    file = sqlite_file(settings.database_url, settings.home)
    anew = f"move {file} away and delete {settings.home / _IN_USE}" if file else "use a new database"
    return SkillcellError(
        Reason.STORE_UNAVAILABLE,
        f"The master key {key_path(settings.key_file, settings.home)} is missing,"
        " and the database is encrypted with it",
        "Restore it from a backup, or name it in SKILLCELL_KEY_FILE. To start again with no tokens,"
        f" approvals, secrets, sign-ins or history, {anew}",
    )
