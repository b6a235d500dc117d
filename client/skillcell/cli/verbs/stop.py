"""Stop this home's local server, once its runs have ended."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context

GROUP = "Server"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="kill it at once, and its runs with it")


def main(args: Namespace, context: Context) -> None:
    if pid := context.local_server().stop(force=args.force):
        context.console.note(f"Stopped the server (pid {pid})")
    elif address := context.settings.get("address"):
        context.console.note(f"No local server is running; stop the one at {address} where it was started")
    else:
        context.console.note("No server is running")
