"""Open the web console: approvals, sign-in, runs, skills and profiles.

The link works once. The tab that opens it has your rights until your token expires or is revoked.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.console_link import add_console_options, open_console
from skillcell.cli.context import Context

GROUP = "Operator"


def configure(parser: ArgumentParser) -> None:
    add_console_options(parser)


def main(args: Namespace, context: Context) -> None:
    open_console(context, args)
