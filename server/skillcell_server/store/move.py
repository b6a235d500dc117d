"""Copies a home's SQLite database into PostgreSQL. `skillcell migrate` comes here."""

import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, func, select

from skillcell.config import load_settings
from skillcell.errors import Reason, SkillcellError
from skillcell.terminal import printable
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.base.home import hold_home
from skillcell_server.base.settings import Settings, read_settings
from skillcell_server.store.database import SQLITE_FILE, Database
from skillcell_server.store.schema import all_tables

_BATCH_ROWS = 200


def copy_rows(source: Connection, target: Connection) -> dict[str, int]:
    """How many rows each table had. The target's one transaction takes all of them or none."""
    tables = all_tables().sorted_tables
    for table in tables:
        if target.scalar(select(func.count()).select_from(table)):
            raise SkillcellError(
                Reason.ALREADY_EXISTS,
                f"The PostgreSQL database is in use: its table {table.name} has rows",
                "Move into a new, empty database, before any server has started on it",
            )
    counts = dict.fromkeys((table.name for table in tables), 0)
    for table in tables:
        for rows in source.execute(select(table)).mappings().partitions(_BATCH_ROWS):
            target.execute(table.insert(), [dict(row) for row in rows])
            counts[table.name] += len(rows)
    return counts


def move(settings: Settings) -> list[str]:
    """What was done, and what is left to do. The home stays as it was."""
    home = settings.home
    if not (settings.database_url or "").startswith("postgres"):
        raise SkillcellError(
            Reason.BAD_USAGE, "There is nowhere to move to", "Set SKILLCELL_DATABASE_URL=postgresql://..."
        )
    if not (home / SQLITE_FILE).is_file():
        raise SkillcellError(Reason.NOT_FOUND, f"There is no {home / SQLITE_FILE}", "Set SKILLCELL_HOME")
    with (
        hold_home(home),
        closing(Database.open(None, home)) as source,
        closing(Database.open(settings.database_url, home)) as target,
    ):
        skills = _skills_to_copy(home / "skills", settings.skills_dir)

        def copy_all(reader: Connection, writer: Connection) -> dict[str, int]:
            counts = copy_rows(reader, writer)
            for origin, copy in skills:
                shutil.copytree(origin, copy, symlinks=True)
            return counts

        counts = source.call_blocking(
            lambda reader: target.call_blocking(lambda writer: copy_all(reader, writer))
        )
    report = ["Copied " + ", ".join(f"{count} {table}" for table, count in counts.items() if count)]
    if skills:
        report.append(f"Copied {len(skills)} skill folders to {settings.skills_dir}")
    elif not settings.skills_dir and any((home / "skills").glob("*")):
        report.append(
            f"Global skills are files: copy {home / 'skills'} to the volume of SKILLCELL_SKILLS_DIR"
        )
    return [*report, f"Give each server {settings.key_file or home / 'master.key'} as SKILLCELL_KEY_FILE"]


def _skills_to_copy(origin: Path, destination: Path | None) -> list[tuple[Path, Path]]:
    if destination is None or destination == origin or not origin.is_dir():
        return []
    pairs = [(path, destination / path.name) for path in sorted(origin.iterdir()) if path.is_dir()]
    for _, copy in pairs:
        if copy.exists():
            raise SkillcellError(Reason.ALREADY_EXISTS, f"{copy} exists already", "Move into an empty folder")
    return pairs


def main() -> int:
    try:
        lines, code = move(read_settings(load_settings(os.environ))), 0
    except Exception as fault:
        error = as_skillcell_error(fault)
        lines, code = [error.message, error.hint], error.reason.exit_code
    for line in filter(None, lines):
        print(f"skillcell: {printable(line)}", file=sys.stderr)
    return code


if __name__ == "__main__":
    sys.exit(main())
