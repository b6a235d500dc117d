"""End a queued or running run."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context
from skillcell.v1.run_pb2 import CancelRunRequest
from skillcell.v1.run_pb2_grpc import RunServiceStub

GROUP = "Run"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="an id from `skillcell runs`")
    parser.add_argument("--all", action="store_true", help="also search other callers' runs (operators only)")


def main(args: Namespace, context: Context) -> None:
    client = context.operator("cancel another subject's run") if args.all else context.agent()
    cancelled = client.stub(RunServiceStub).CancelRun(CancelRunRequest(id=args.run)).cancelled
    context.console.note(f"Run {args.run} {'is cancelled' if cancelled else 'had already ended'}")
