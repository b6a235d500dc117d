"""Show the server's state.

Exits with 4 when the server cannot run skills.
"""

from argparse import ArgumentParser, Namespace

from skillcell import __version__
from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.render import counted, plain, span
from skillcell.errors import Reason, SkillcellError

GROUP = "Server"


def configure(parser: ArgumentParser) -> None:
    add_json(parser)
    parser.add_argument(
        "--no-start", action="store_true", help="do not start a local server if none is running"
    )


def main(args: Namespace, context: Context) -> None:
    is_local = "address" not in context.settings
    if args.no_start and is_local and not context.local_server().answers():
        raise SkillcellError(
            Reason.SERVER_UNAVAILABLE, "No server is running", "`skillcell status` starts one"
        )
    client = context.agent()
    status = client.status()
    if args.json:
        context.console.json({**plain(status), "address": client.endpoint.address})
    else:
        context.console.table(
            [],
            [
                ("server", f"{status.version}, pid {status.pid}, up {span(status.uptime_seconds)}"),
                ("address", client.endpoint.address),
                ("sandbox", status.sandbox),
                ("browser", status.browser),
                ("runs", f"{status.running} running, {status.queued} queued"),
                ("warm", f"{counted(status.warm_cells, 'cell')}, {counted(status.warm_contexts, 'context')}"),
                *(("warning", warning) for warning in status.warnings),
            ],
        )
    if not is_local and status.version != __version__:
        context.console.warn(f"The server is version {status.version}, and this client {__version__}")
    if status.problems:
        hint = "Run `skillcell doctor` on the server's machine"
        raise SkillcellError(Reason.SERVER_UNAVAILABLE, "\n".join(status.problems), hint)
