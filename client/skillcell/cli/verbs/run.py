"""Run a skill in a cell, and print its JSON.

A name is looked up in the project, then among the global skills, then among the bundled ones.
The script's stderr is shown as it comes. Ctrl-C ends the run.
With --each it runs once for each line of JSON Lines or row of CSV, and prints a line for each.
"""

import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from skillcell.cli.arguments import (
    add_inputs,
    add_profile,
    add_skill,
    add_slot,
    duration,
    name_and_value,
    takes_path,
)
from skillcell.cli.context import Context
from skillcell.cli.events import Reporter
from skillcell.cli.render import counted, plain, span
from skillcell.client import Result, RunFailed
from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.files import read_file, read_inputs, transfer_limit
from skillcell.v1.common_pb2 import File

GROUP = "Run"
EXAMPLES = """
skillcell run hackernews-frontpage --replay
skillcell run page-tables --arg url=https://example.com/prices --timeout 2m
skillcell run ./my-skill --input orders.csv --out downloads
skillcell run page-markdown --each urls.csv --jobs 4
"""


def configure(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument(
        "--arg",
        action="append",
        default=[],
        type=name_and_value,
        metavar="K=V",
        help="an argument; repeatable",
    )
    takes_path(parser, "--each", type=Path, help="run once for each input in this file; - is stdin")
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="with --each, run N inputs at once (default: 1)"
    )
    parser.add_argument(
        "--same-session", action="store_true", help="with --each, keep cookies and the page between inputs"
    )
    parser.add_argument("--skip", type=int, metavar="N", help="with --each, leave out the first N inputs")
    parser.add_argument(
        "--timeout", type=duration, metavar="TIME", help="the time limit, such as 90s or 5m (default: 60s)"
    )
    parser.add_argument(
        "--replay", action="store_true", help="replay the skill's own HAR file, with no network"
    )
    takes_path(parser, "--har", type=Path, help="replay this HAR file, with no network")
    takes_path(parser, "--record", type=Path, help="run live, and save the traffic as a HAR file")
    takes_path(parser, "--trace", type=Path, help="save a trace, for `playwright show-trace FILE`")
    add_inputs(parser)
    takes_path(
        parser,
        "--out",
        folder=True,
        type=Path,
        help="where to save the files that the script writes to $SKILLCELL_OUT",
    )
    add_profile(parser)
    parser.add_argument(
        "--guard", action="store_true", help="hold each write that no approved `writes:` declares"
    )
    add_slot(parser)
    parser.add_argument(
        "--unattended", action="store_true", help="fail at once if a step needs a person, instead of waiting"
    )
    parser.add_argument("--json", action="store_true", help="wrap the output with the run's id and timings")
    parser.add_argument("-q", "--quiet", action="store_true", help="show only warnings, questions and errors")
    parser.add_argument("-v", "--verbose", action="store_true", help="also show where the time went")


def main(args: Namespace, context: Context) -> int:
    _check_flags(args)
    skill = context.skill(args.skill)
    limit = transfer_limit(context.settings)
    inputs = read_inputs(args.input, limit)
    har = File(path=args.har.name, content=read_file(args.har, limit)) if args.har else None
    if args.each:
        from skillcell.cli.each import run_each

        return run_each(skill, inputs, har, args, context)
    with Reporter(context, quiet=args.quiet) as reporter:
        result = context.agent().run(
            skill,
            args=args.arg,
            timeout=args.timeout or 0,
            replay=args.replay,
            har=har,
            record=args.record is not None,
            trace=args.trace is not None,
            inputs=inputs,
            profile=args.profile,
            slot=context.slot(args.slot),
            unattended=args.unattended,
            guard=context.guards(args.guard),
            locale=context.person.language,
            environment=context.environ,
            on_event=reporter.event,
            on_stderr=reporter.stderr,
            check=False,
        )
        if not result.ok:
            reporter.show_hidden_log()
    # Files first, as stdout may be a closed pipe; a file that fails costs neither the others nor the output.
    unsaved = _save_files(result, args, context)
    _print_result(result, args, context)
    return result.exit_code or (unsaved[0].reason.exit_code if unsaved else 0)


def _check_flags(args: Namespace) -> None:
    modes = [f"--{mode}" for mode in ("replay", "har", "record") if getattr(args, mode)]
    if len(modes) > 1:
        raise SkillcellError(Reason.BAD_USAGE, f"{' and '.join(modes)} do not go together", "Choose one")
    if not args.each and (args.jobs is not None or args.same_session or args.skip is not None):
        raise SkillcellError(
            Reason.BAD_USAGE, "--jobs, --same-session and --skip need --each", "Add --each FILE"
        )
    if args.out or args.record or args.trace:
        from skillcell.cli.saving import check_writable

        if args.out:
            check_writable(args.out, "--out")
        for flag, file in (("--record", args.record), ("--trace", args.trace)):
            if file and file.exists() and not file.is_file():
                raise SkillcellError(Reason.BAD_USAGE, f"{flag}: {file} is not a file", "Give a file's path")
            if file:
                check_writable(file.parent, flag)
    if args.trace and args.record and args.trace.resolve() == args.record.resolve():
        raise SkillcellError(Reason.BAD_USAGE, "--trace and --record name the same file", "Give each its own")


def _save_files(result: Result, args: Namespace, context: Context) -> list[SkillcellError]:
    console = context.console
    wanted = [(args.out, name, content) for name, content in result.files.items() if args.out]
    if result.files and not args.out:
        console.warn(f"The skill made {counted(len(result.files), 'file')}; pass --out DIR to keep its files")
    if args.record and result.recording is not None:
        keeps_good_one = not result.ok and os.path.lexists(args.record)
        name = f"{args.record.name}.failed" if keeps_good_one else args.record.name
        wanted.append((args.record.parent, name, result.recording))
    if args.trace and result.trace:
        wanted.append((args.trace.parent, args.trace.name, result.trace))
    elif args.trace:
        console.warn(f"The server sent no trace, so {args.trace} was not written")

    unsaved = []
    for folder, name, content in wanted:
        from skillcell.cli.saving import save_under

        try:
            path = save_under(folder, name, content)
        except SkillcellError as error:
            console.fail(error)
            unsaved.append(error)
        else:
            if not args.quiet:
                console.note(f"Saved {path} ({len(content):,} bytes)")
    return unsaved


def _keep_screenshot(result: Result, context: Context) -> dict[str, str]:
    if result.screenshot:
        from skillcell.cli.screenshots import keep_screenshot

        try:
            return {"screenshot": str(keep_screenshot(context.settings, result.run.id, result.screenshot))}
        except SkillcellError as error:
            context.console.warn(error.message)
    return {}


def _print_result(result: Result, args: Namespace, context: Context) -> None:
    console = context.console
    if args.verbose:
        stages = ", ".join(
            f"{k.removesuffix('_ms')} {span(v / 1000)}" for k, v in plain(result.run.timings).items()
        )
        console.note(f"Run {result.run.id} of {result.run.digest}: {stages}")
    kept: dict[str, str] = {}
    if not result.ok:
        failure = RunFailed(result)
        failure.hint = failure.hint or f"See `skillcell logs {result.run.id}`"
        failure.details |= (kept := _keep_screenshot(result, context))
        console.fail(failure)
    if args.json:
        # The skill's document is not parsed and written again, which could change its numbers.
        facts = json.dumps(
            {**plain(result.run), **kept, "files": sorted(result.files)}, indent=2, ensure_ascii=False
        )
        console.document(f'{facts[:-2]},\n  "output": {result.output.strip() or "null"}\n}}\n')
    elif result.ok or result.output:  # A run whose recording was refused has failed, but has its output.
        console.document(result.output)
