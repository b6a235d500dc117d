"""Serve an agent's tools over MCP, on stdin and stdout.

It always has an agent's rights, never an operator's. `skillcell agents install` prints the
configuration for an MCP client.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from skillcell.cli.arguments import add_slot, takes_path
from skillcell.cli.context import Context
from skillcell.errors import Reason, SkillcellError

GROUP = "Agents"


def configure(parser: ArgumentParser) -> None:
    add_slot(parser)
    takes_path(
        parser, "--project", folder=True, type=Path, help="work in this folder (default: the current one)"
    )
    parser.add_argument("--guard", action="store_true", help="guard every run and browse of this connection")
    parser.add_argument(
        "--text-only",
        action="store_true",
        help="send no structured content or output schemas; Claude Code and Codex need this",
    )


def main(args: Namespace, context: Context) -> None:
    import asyncio

    from skillcell.mcp.server import serve
    from skillcell.mcp.workspace import Workspace

    if args.project:
        context.cwd = (context.cwd / args.project.expanduser()).resolve()
    if not context.cwd.is_dir():
        raise SkillcellError(
            Reason.BAD_USAGE, f"--project {context.cwd} is no folder", "Give the project's folder"
        )
    workspace = Workspace(
        context.cwd,
        context.environ,
        context.slot(args.slot),
        context.person.language,
        guard=context.guards(args.guard),
    )
    # Not asyncio.run: after a signal it would wait for the thread that is blocked reading stdin.
    asyncio.new_event_loop().run_until_complete(serve(workspace, text_only=args.text_only))
