"""Run the server in the foreground.

Other verbs start a local server when they need one, so this is for a service manager, a container
or a look at the log. Settings come from SKILLCELL_* variables and config.toml. SIGTERM drains it.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context

GROUP = "Server"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--listen", metavar="HOST:PORT", help="also serve gRPC there, as SKILLCELL_LISTEN does"
    )


def main(args: Namespace, context: Context) -> None:
    if args.listen:
        context.environ = {**context.environ, "SKILLCELL_LISTEN": args.listen}
    context.become("skillcell_server")
