"""Show a run's outcome, its browser commands, its writes and its script's log."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.render import local_time, plain, span
from skillcell.cli.screenshots import kept_screenshot
from skillcell.cli.verbs.runs import outcome_of
from skillcell.rpc.status import error_from_failure
from skillcell.skills.lookup import tier_name
from skillcell.v1.run_pb2 import CommandRecord, GetRunRequest, GetRunResponse, RunInfo, WriteRecord
from skillcell.v1.run_pb2_grpc import RunServiceStub

GROUP = "Run"
_COMMANDS_PER_PAGE = 2000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run",
        nargs="?",
        default="",
        metavar="RUN",
        help="the id of a run or a browse, the start of one, or a skill's name for its last run "
        "(default: the last run)",
    )
    parser.add_argument("--all", action="store_true", help="also search other callers' runs (operators only)")
    add_json(parser)


def main(args: Namespace, context: Context) -> None:
    client = context.operator("see every subject's runs") if args.all else context.agent()
    found = _whole_run(client.stub(RunServiceStub), args.run)
    console, run = context.console, found.run
    if args.json:
        console.json(plain(found))
        return
    facts = [*_facts(run), ("screenshot", kept_screenshot(context.settings, run.id))]
    console.table([], [fact for fact in facts if fact[1]])
    if found.commands:
        console.print()
        console.table(
            ["STATUS", "TIME", "COMMAND"],
            (
                [_status(command), span(command.duration_ms / 1000), command.line]
                for command in found.commands
            ),
        )
    if found.writes:
        console.print()
        console.table(
            ["FATE", "DURING", "WRITE"],
            ([_fate(write), write.command, _request(write)] for write in found.writes),
        )
    if found.stderr:
        console.print(f"\nSTDERR\n{found.stderr.rstrip()}")


def _facts(run: RunInfo) -> list[tuple[str, str]]:
    started = f"{local_time(run.created_at)} by {run.subject}"
    waiting = ("waits for", run.waiting_for and f"a person: skillcell approvals {run.waiting_for}")
    if run.mode == "browse":
        return [
            ("browse", run.id),
            ("started", started),
            ("state", "closed" if run.outcome else "open"),
            waiting,
        ]
    return [
        ("run", run.id),
        ("skill", f"{run.skill} ({tier_name(run.tier)}) {run.digest}"),
        ("started", f"{started}, {run.mode} on {run.backend}"),
        ("outcome", outcome_of(run)),
        waiting,
        ("cause", run.failure.message),
        *error_from_failure(run.failure).whereabouts(),
        ("next", run.failure.hint),
    ]


def _status(command: CommandRecord) -> str:
    """A number is only ever the site's own, so that ours cannot be taken for it."""
    return command.reason or (f"HTTP {command.page_status}" if command.page_status else "ok")


def _fate(write: WriteRecord) -> str:
    return f"{'sent' if write.sent else 'not sent'} ({write.fate})"


def _request(write: WriteRecord) -> str:
    if not write.method:
        return f"{write.count:,} more, not listed because the log is full"
    return f"{write.method} {write.url}" + (f" ({write.count:,} times)" if write.count > 1 else "")


def _whole_run(runs: RunServiceStub, wanted: str) -> GetRunResponse:
    found = page = runs.GetRun(GetRunRequest(id=wanted, search=True))
    while len(page.commands) >= _COMMANDS_PER_PAGE:
        page = runs.GetRun(GetRunRequest(id=found.run.id, skip_commands=len(found.commands), search=True))
        found.commands.extend(page.commands)
    return found
