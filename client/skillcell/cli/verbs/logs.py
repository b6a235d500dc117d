"""Show a run's outcome, its browser commands and its script's log."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.render import local_time, plain, span
from skillcell.cli.verbs.runs import outcome_of
from skillcell.skills.lookup import tier_name
from skillcell.v1.run_pb2 import GetRunRequest, GetRunResponse
from skillcell.v1.run_pb2_grpc import RunServiceStub

GROUP = "Run"
_COMMANDS_PER_PAGE = 2000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="an id from `skillcell runs`")
    parser.add_argument("--all", action="store_true", help="also search other callers' runs (operators only)")
    add_json(parser)


def main(args: Namespace, context: Context) -> None:
    client = context.operator("see every subject's runs") if args.all else context.agent()
    found = _whole_run(client.stub(RunServiceStub), args.run)
    console, run = context.console, found.run
    if args.json:
        console.json(plain(found))
        return
    facts = [
        ("run", run.id),
        ("skill", f"{run.skill} ({tier_name(run.tier)}) {run.digest}"),
        ("started", f"{local_time(run.created_at)} by {run.subject}, {run.mode} on {run.backend}"),
        ("outcome", outcome_of(run)),
        ("cause", run.failure.message),
        ("next", run.failure.hint),
    ]
    console.table([], [fact for fact in facts if fact[1]])
    if found.commands:
        console.print()
        console.table(
            ["STATUS", "TIME", "COMMAND"],
            ([f"{c.status} {c.reason}", span(c.duration_ms / 1000), c.line] for c in found.commands),
        )
    if found.stderr:
        console.print(f"\nSTDERR\n{found.stderr.rstrip()}")


def _whole_run(runs: RunServiceStub, run_id: str) -> GetRunResponse:
    found = page = runs.GetRun(GetRunRequest(id=run_id))
    while len(page.commands) >= _COMMANDS_PER_PAGE:
        page = runs.GetRun(GetRunRequest(id=run_id, skip_commands=len(found.commands)))
        found.commands.extend(page.commands)
    return found
