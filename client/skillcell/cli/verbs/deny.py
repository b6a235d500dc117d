"""Deny a request. If a run is waiting for the answer, the run ends."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context
from skillcell.cli.questions import answer

GROUP = "Operator"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="from `skillcell approvals`")


def main(args: Namespace, context: Context) -> None:
    answer(context, args.id, approve=False)
