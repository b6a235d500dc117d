"""Serve an agent's tools over MCP, on stdin and stdout.

It always has an agent's rights, never an operator's. `skillcell agents install` prints the
configuration for an MCP client.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_slot
from skillcell.cli.context import Context

GROUP = "Agents"


def configure(parser: ArgumentParser) -> None:
    add_slot(parser)
    parser.add_argument("--guard", action="store_true", help="guard every run and browse of this connection")


def main(args: Namespace, context: Context) -> None:
    import asyncio

    from skillcell.mcp.server import serve
    from skillcell.mcp.workspace import Workspace

    workspace = Workspace(
        context.cwd, context.environ, context.slot(args.slot), context.person.language, guard=args.guard
    )
    # Not asyncio.run: after a signal it would wait for the thread that is blocked reading stdin.
    asyncio.new_event_loop().run_until_complete(serve(workspace))
