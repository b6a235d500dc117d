"""List recent runs, newest first."""

from argparse import ArgumentParser, Namespace

from skillcell.cli import reuse
from skillcell.cli.arguments import add_json, count
from skillcell.cli.context import Context
from skillcell.cli.render import local_time, plain, span, word
from skillcell.skills.lookup import tier_name
from skillcell.v1.run_pb2 import ListRunsRequest, Outcome, RunInfo
from skillcell.v1.run_pb2_grpc import RunServiceStub

GROUP = "Run"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--limit", type=count, default=20, metavar="N", help="how many (default: 20)")
    parser.add_argument("--skill", default="", metavar="NAME", help="only runs of this skill")
    parser.add_argument("--all", action="store_true", help="also list other callers' runs (operators only)")
    add_json(parser)
    reuse.configure(parser)


def main(args: Namespace, context: Context) -> None:
    client = context.operator("see every subject's runs") if args.all else context.agent()
    if args.reuse or args.judge:
        reuse.report(args, context, client)
        return
    runs = client.stub(RunServiceStub).ListRuns(ListRunsRequest(limit=args.limit, skill=args.skill)).runs
    if args.json:
        context.console.json([plain(run) for run in runs])
    elif runs:
        context.console.table(["ID", "STARTED", "SKILL", "TIER", "MODE", "TIME", "OUTCOME"], map(_row, runs))
    else:
        context.console.note("No runs yet")


def outcome_of(run: RunInfo) -> str:
    outcome = word(Outcome, run.outcome) or ("waiting" if run.waiting_for else "running")
    return outcome if run.failure.reason.lower() in ("", outcome) else f"{outcome} ({run.failure.reason})"


def _row(run: RunInfo) -> list[str]:
    took = span(run.timings.total_ms / 1000) if run.timings.total_ms else ""
    return [
        run.id,
        local_time(run.created_at),
        run.skill,
        tier_name(run.tier),
        run.mode,
        took,
        outcome_of(run),
    ]
