"""Approve a waiting action, a use of a profile or a proposed skill.

Approving an action allows it once, and only on the element that the request shows. To see the
request and its screenshot, run `skillcell approvals ID`. For a proposed skill, at a terminal, you
are first shown its sites and the permissions that it asks for, and asked to confirm.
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
        help="also allow it from now on, for this version of the skill on this site. "
        "This works on a request that has lapsed, too",
    )
    add_yes(parser)


def main(args: Namespace, context: Context) -> None:
    answer(context, args.id, approve=True, always=args.always, yes=args.yes)
