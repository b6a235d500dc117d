"""Save the latest browse as a skill.

The steps that mattered become a short Python script, which prints the last `extract`, JSON page or
`fetch`. It checks that each step ends as it did in the browse, and may send only what the browse sent.
The script is tested on the browse's recording, with no request to the site, and must give the same
JSON as the browse did. It is then installed as `add` does it: an operator is asked to confirm, and
an agent's skill becomes a proposal that waits for an operator.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from skillcell.cli.arguments import add_slot, add_yes, count, name_and_value, takes_path
from skillcell.cli.context import Context
from skillcell.cli.library import install
from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.authoring import Draft, draft_skill
from skillcell.skills.folder import SCRIPTS
from skillcell.skills.lookup import project_dir
from skillcell.skills.shelf import Shelf
from skillcell.terminal import one_line
from skillcell.v1.authoring_pb2 import BrowseStep, DraftSkillRequest, ListStepsRequest
from skillcell.v1.authoring_pb2_grpc import AuthoringServiceStub
from skillcell.v1.browse_pb2 import BrowseRef

GROUP = "Browse"
EXAMPLES = """
skillcell skillify shop-search --param query=kettle --trigger "search the shop"
skillcell skillify --steps
skillcell skillify invoices --from 4 --project
"""


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="the new skill's name")
    add(
        "--param",
        action="append",
        default=[],
        type=name_and_value,
        metavar="NAME=VALUE",
        help="turn VALUE, which the browse used, into the argument NAME; repeatable",
    )
    add(
        "--trigger",
        action="append",
        default=[],
        metavar="TEXT",
        help="a phrase by which `skillcell match` finds the skill; repeatable",
    )
    add("--description", default="", metavar="TEXT", help="what it does (default: the browse's intent)")
    add(
        "--from",
        dest="first",
        type=count,
        default=0,
        metavar="STEP",
        help="leave out the steps before this one",
    )
    add("--steps", action="store_true", help="list the browse's steps with their numbers, and save nothing")
    add("--keep-detours", action="store_true", help="also keep pages that were opened and left again")
    add("--browser", action="store_true", help="keep the browser, even if plain HTTP gives the same output")
    add("--login", default="", metavar="URL", help="a page that opens only when signed in")
    add("--login-marker", default="", metavar="SELECTOR", help="an element that appears only when signed in")
    add("--id", default="", help="the id of the browse to save (default: the slot's latest)")
    add_slot(parser)
    add("--project", action="store_true", help="install into this project, not globally")
    takes_path(parser, "--out", folder=True, help="write the skill to DIR/NAME, and install nothing")
    add_yes(parser)


def main(args: Namespace, context: Context) -> None:
    if not args.name and not args.steps:
        raise SkillcellError(
            Reason.BAD_USAGE, "The skill needs a name", "For example: skillcell skillify shop-search"
        )
    if args.out and args.project:
        raise SkillcellError(Reason.BAD_USAGE, "--out and --project do not go together", "Choose one")
    client = context.operator("save a skill") if context.may_be_operator else context.agent()
    browse = BrowseRef(id=args.id, slot=context.slot(args.slot))
    if args.steps:
        steps = client.stub(AuthoringServiceStub).ListSteps(ListStepsRequest(browse=browse)).steps
        context.console.table(("STEP", "COMMAND"), ((step.number, step.line) for step in steps))
        return
    if args.out:
        Shelf(context.cwd / args.out).check_free(args.name)
    elif args.project:
        Shelf(project_dir(context.cwd)).check_free(args.name)
    request = DraftSkillRequest(
        require_free_name=not (args.out or args.project),
        name=args.name,
        browse=browse,
        params=args.param,
        triggers=args.trigger,
        description=args.description,
        from_step=args.first,
        keep_detours=args.keep_detours,
        browser=args.browser,
        login=args.login,
        login_marker=args.login_marker,
    )
    draft = draft_skill(client, request, context.folder_limits)
    _show(draft, context)
    if args.out:
        path = Shelf(context.cwd / args.out).install(args.name, draft.folder.files)
        context.console.print(str(path))
    else:
        install(context, draft.folder, project=args.project, yes=args.yes)
    for note in draft.result.notes:
        context.console.note(note)


def _show(draft: Draft, context: Context) -> None:
    console, steps = context.console, draft.result.steps
    kept = sum(step.kept for step in steps)
    console.note(f"kept {kept} of the {len(steps)} steps of browse {draft.result.browse_id}")
    for step in _left_out_pages(steps):
        console.note(f"left out step {step.number}, {one_line(step.line)}")
    console.say()
    for line in draft.folder.files[SCRIPTS["python"]].decode().splitlines():
        console.say(f"    {line}".rstrip())
    console.say()
    console.note("on its recording it gives the same JSON as the browse")


def _left_out_pages(steps: Iterable[BrowseStep]) -> list[BrowseStep]:
    """Those whose loss could matter, unlike that of a snapshot."""
    return [step for step in steps if not step.kept and step.line.startswith(("goto ", "click "))]
