"""Run the server in the foreground.

Other verbs start a local server when they need one. Use this one under a service manager, in a
container, or to watch the log. Settings come from SKILLCELL_* variables and config.toml. On SIGTERM,
the server takes no new runs and gives the current ones time to finish.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context

GROUP = "Server"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--listen", metavar="HOST:PORT", help="also serve gRPC at this address, as SKILLCELL_LISTEN does"
    )


def main(args: Namespace, context: Context) -> None:
    if args.listen:
        context.environ = {**context.environ, "SKILLCELL_LISTEN": args.listen}
    context.exec_module("skillcell_server")
