"""Copy this home's SQLite database into PostgreSQL.

It goes to SKILLCELL_DATABASE_URL, which must be empty, and global skills go to SKILLCELL_SKILLS_DIR
if that is set. Stop the server first. The home stays as it was.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context

GROUP = "Server"
EXAMPLES = "SKILLCELL_DATABASE_URL=postgresql://skillcell@db/skillcell skillcell migrate"


def configure(parser: ArgumentParser) -> None:
    """It takes no arguments: a URL's password would show in the list of processes."""


def main(args: Namespace, context: Context) -> None:
    context.become("skillcell_server.store.move")
