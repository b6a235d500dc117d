"""Say yes to a held action, a use of a profile or a proposed skill.

A yes is for that element, once. `skillcell approvals ID` shows the request and its screenshot.
For a proposed skill, a terminal first shows its sites and requests, and asks.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_yes
from skillcell.cli.context import Context
from skillcell.cli.questions import answer

GROUP = "Operator"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="from `skillcell approvals`")
    parser.add_argument(
        "--always",
        action="store_true",
        help="also allow it from now on, for this version of the skill on this site; even once lapsed",
    )
    add_yes(parser)


def main(args: Namespace, context: Context) -> None:
    answer(context, args.id, approve=True, always=args.always, yes=args.yes)
