"""Test a skill's folder in a cell, and install a copy.

An operator is shown the skill's sites and the permissions that it asks for. Answering yes installs
the skill and approves those permissions. With no terminal, or with an agent's token, nothing is
installed yet: the skill becomes a proposal, which an operator accepts with `skillcell approve`.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_yes, takes_path
from skillcell.cli.context import Context
from skillcell.cli.library import collect_proposal, install
from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import read_folder

GROUP = "Skills"


def configure(parser: ArgumentParser) -> None:
    takes_path(parser, "folder", folder=True, nargs="?", help="the skill's folder")
    parser.add_argument("--project", action="store_true", help="install into this project, not globally")
    parser.add_argument("--proposal", metavar="ID", help="install an approved proposal into this project")
    add_yes(parser)


def main(args: Namespace, context: Context) -> None:
    if bool(args.folder) == bool(args.proposal):
        raise SkillcellError(
            Reason.BAD_USAGE, "Give a folder or --proposal", "For example: skillcell add ./my-skill"
        )
    if args.proposal:
        collect_proposal(context, args.proposal)
        return
    path = context.cwd / args.folder
    if path.is_symlink():
        message = f"{args.folder} is a symbolic link, which `add` does not follow"
        raise SkillcellError(Reason.BAD_SKILL, message, f"Give the folder itself: {path.resolve()}")
    install(
        context, read_folder(path, context.folder_limits, links=False), project=args.project, yes=args.yes
    )
