"""The options of the live run that `check` and `repair` make."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_inputs, add_profile, add_slot, duration, name_and_value
from skillcell.cli.context import Context
from skillcell.rpc.files import read_inputs, transfer_limit
from skillcell.rpc.runs import RunCall
from skillcell.v1.common_pb2 import SkillRef


def add_live_run_options(parser: ArgumentParser, *, default_timeout: str) -> None:
    parser.add_argument(
        "--arg",
        action="append",
        default=[],
        type=name_and_value,
        metavar="K=V",
        help="an argument for the live run, in place of the recorded one",
    )
    add_inputs(parser)
    about_timeout = f"the time limit for each run (default: {default_timeout})"
    parser.add_argument("--timeout", type=duration, metavar="TIME", help=about_timeout)
    add_profile(parser)
    add_slot(parser)


def live_run(skill: SkillRef, args: Namespace, context: Context) -> RunCall:
    return RunCall(
        skill,
        {
            "args": args.arg,
            "inputs": read_inputs(args.input, transfer_limit(context.settings)),
            "timeout": args.timeout or 0,
            "profile": args.profile,
            "slot": context.slot(args.slot),
            "environment": context.environ,
        },
    )
