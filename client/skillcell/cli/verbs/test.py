"""Run a skill's tests in a cell, with no browser.

The tests are test_script.py, or script.test.ts under `bun test`. A skill with none fails.
"""

import os
from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_skill, duration
from skillcell.cli.context import Context
from skillcell.cli.events import Reporter
from skillcell.errors import Reason, SkillcellError

GROUP = "Run"


def configure(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument(
        "--timeout", type=duration, metavar="TIME", help="the time limit, such as 90s or 5m (default: 60s)"
    )


def main(args: Namespace, context: Context) -> None:
    try:
        _test(args.skill, args, context)
    except SkillcellError as error:
        # `run` never takes a bare name for a folder. Tests have no browser, so here it does no harm.
        if error.reason is not Reason.UNKNOWN_SKILL or not os.path.lexists(
            context.cwd / args.skill / "SKILL.md"
        ):
            raise
        _test(f"./{args.skill}", args, context)


def _test(name_or_dir: str, args: Namespace, context: Context) -> None:
    skill = context.skill(name_or_dir)
    with Reporter(context) as reporter:
        result = context.agent().run(
            skill, test=True, timeout=args.timeout or 0, on_event=reporter.event, on_stderr=reporter.stderr
        )
    context.console.print(f"{result.run.skill}: tests passed")
