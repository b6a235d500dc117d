"""Check this machine: the sandbox and its restrictions, the browser, and SKILLCELL_HOME."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context

GROUP = "Server"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--fix", action="store_true", help="install or build what is missing")
    add_json(parser)


def main(args: Namespace, context: Context) -> None:
    context.exec_module(
        "skillcell_server.doctor", *(f"--{flag}" for flag in ("fix", "json") if getattr(args, flag))
    )
