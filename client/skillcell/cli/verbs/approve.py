"""Approve a waiting action, a held write, a use of a profile or a proposed skill.

Approving an action allows it once, and only on the element that the request shows. Approving a
write sends it once, exactly as shown. To see the request, its fields and its screenshot, run
`skillcell approvals ID`. For a proposed skill, at a terminal, you are first shown its sites and the
permissions that it asks for, and asked to confirm.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_yes
from skillcell.cli.context import Context
from skillcell.cli.questions import answer

GROUP = "Operator"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="from `skillcell approvals`")
    lasting = parser.add_mutually_exclusive_group()
    lasting.add_argument(
        "--always",
        action="store_true",
        help="also allow it from now on, for this version of the skill on this site. "
        "This works on a request that has lapsed, too",
    )
    lasting.add_argument(
        "--until-closed",
        action="store_true",
        help="for a browse's write: also allow that endpoint until the browse closes",
    )
    lasting.add_argument(
        "--block",
        action="store_true",
        help="for a write: do not send it, block that endpoint from now on, and let the work go on",
    )
    add_yes(parser)


def main(args: Namespace, context: Context) -> None:
    lasting = next((name for name in ("always", "until_closed", "block") if getattr(args, name)), "")
    answer(context, args.id, approve=not args.block, lasting=lasting, yes=args.yes)
