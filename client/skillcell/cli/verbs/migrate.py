"""Copy this home's SQLite database into PostgreSQL.

Stop the server first. The data is copied to the database at SKILLCELL_DATABASE_URL, which must be
empty. If SKILLCELL_SKILLS_DIR is set, global skills are copied there. The home is not changed.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context

GROUP = "Server"
EXAMPLES = "SKILLCELL_DATABASE_URL=postgresql://skillcell@db/skillcell skillcell migrate"


def configure(parser: ArgumentParser) -> None:
    """It takes no arguments: a URL's password would show in the list of processes."""


def main(args: Namespace, context: Context) -> None:
    context.exec_module("skillcell_server.store.move")
