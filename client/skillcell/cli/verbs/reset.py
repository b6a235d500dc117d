"""Stop the local server, and remove what it left behind.

Skills, keys, profiles and history are kept. Nothing that belongs to another SKILLCELL_HOME is touched.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context

GROUP = "Server"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="kill the server without waiting for its runs")


def main(args: Namespace, context: Context) -> None:
    if pid := context.local_server().stop(force=args.force):
        context.console.note(f"Stopped the server (pid {pid})")
    context.exec_module("skillcell_server.doctor", "--reset")
