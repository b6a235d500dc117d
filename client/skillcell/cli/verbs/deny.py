"""Deny a request. If a run is waiting for the answer, the run ends, unless you pass --block."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context
from skillcell.cli.questions import answer

GROUP = "Operator"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="from `skillcell approvals`")
    parser.add_argument(
        "--block",
        action="store_true",
        help="for a write: block that endpoint from now on, and let the work go on",
    )


def main(args: Namespace, context: Context) -> None:
    answer(context, args.id, approve=False, lasting="block" if args.block else "")
