"""Write a new skill into ./NAME, with a test that passes and a page to replay."""

import os
from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context
from skillcell.errors import Reason, SkillcellError
from skillcell.skills.scaffold import scaffold
from skillcell.skills.shelf import Shelf

GROUP = "Skills"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "--host",
        action="append",
        required=True,
        help="a site that the skill opens, or from-args to take the sites from its URL arguments",
    )
    parser.add_argument("--typescript", action="store_true", help="write TypeScript, not Python")


def main(args: Namespace, context: Context) -> None:
    name = args.name
    files = scaffold(name, args.host, "typescript" if args.typescript else "python")
    if os.path.lexists(context.cwd / name):
        raise SkillcellError(Reason.ALREADY_EXISTS, f"./{name} exists", "Choose another name or folder")
    context.console.print(str(Shelf(context.cwd).install(name, files)))
    context.console.note(
        f"edit it, then: skillcell test ./{name}; skillcell run ./{name}; skillcell add ./{name}"
    )
