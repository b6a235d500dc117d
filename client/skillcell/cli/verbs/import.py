"""Make skills of scripts that were written for other tools.

FILE is a bb-sites adapter, an OpenCLI command, Playwright's codegen output, or a folder of them.
Its code runs only in a cell. Each skill gets the sites that its source names and `writes: []`, and is
installed as by `skillcell add`. What cannot work in a cell is refused, with the name of the call.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_yes, takes_path
from skillcell.cli.context import Context
from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host
from skillcell.skills.names import require_skill_name

GROUP = "Skills"
EXAMPLES = """
skillcell import bb-sites/hackernews/top.js
skillcell import OpenCLI/clis/wikipedia
skillcell import recorded.py --name orders --out .
"""


def configure(parser: ArgumentParser) -> None:
    takes_path(parser, "file", help="a script, or a folder of scripts")
    parser.add_argument("--name", metavar="N", help="the skill's name; of several, the start of each name")
    parser.add_argument(
        "--host", metavar="H", action="append", default=[], help="a further site that the script opens"
    )
    parser.add_argument("--project", action="store_true", help="install into this project, not globally")
    add_yes(parser)
    takes_path(parser, "--out", folder=True, help="install nothing, and write each skill's folder in DIR")


def main(args: Namespace, context: Context) -> None:
    from skillcell.cli import imports
    from skillcell.cli.saving import check_writable
    from skillcell.importing.cell import run_in_cell
    from skillcell.importing.importer import convert

    if args.out and args.project:
        raise SkillcellError(Reason.BAD_USAGE, "--out and --project do not go together", "Choose one")
    if args.out:
        check_writable(context.cwd / args.out, "--out")
    try:
        hosts = [normalize_host(host) for host in args.host]
    except ValueError as error:
        raise SkillcellError(Reason.BAD_USAGE, f"--host: {error}", "Write it as in example.com") from None
    conversion = convert(
        context.cwd / args.file,
        lambda files: run_in_cell(context.agent(), files),
        user_home=context.user_home,
        limits=context.folder_limits,
        name=None if args.name is None else require_skill_name(args.name),
        hosts=hosts,
    )
    imports.report(context, conversion)
    if args.out:
        imports.write_out(context, conversion.skills, context.cwd / args.out)
    else:
        imports.install_all(context, conversion.skills, project=args.project, yes=args.yes)
