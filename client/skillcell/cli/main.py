"""The entry point: pick the verb, run it, and turn its end into an exit code."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from skillcell.cli.context import Context

_CLOSED_PIPE = 128 + signal.SIGPIPE
_INTERRUPTED = 128 + signal.SIGINT


def main() -> NoReturn:
    # Most commands live for a tenth of a second: collecting during their imports, and tearing
    # the interpreter down afterwards, would cost more than their own work.
    gc.set_threshold(200_000)
    _fill_standard_streams()
    try:
        from skillcell.cli.context import Context

        context = Context.of_this_process()
        # gRPC's own log lines would repeat, less clearly, what our errors say.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        # Without vfork, gRPC's fork handlers can crash a child before its exec.
        os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
        code = execute(sys.argv[1:], context)
    except KeyboardInterrupt:
        code = _INTERRUPTED
    os._exit(code)


def _fill_standard_streams() -> None:
    """After `2>&-`, the next file or socket to be opened would become stderr and get our messages."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def execute(argv: Sequence[str], context: Context) -> int:
    from skillcell.cli.parser import HelpWanted, parse
    from skillcell.errors import Reason, SkillcellError

    try:
        try:
            verb, args = parse(argv)
            return int(verb.main(args, context) or 0)
        except HelpWanted as wanted:
            context.console.print(str(wanted).rstrip())
            return 0
    except SkillcellError as error:
        context.console.fail(error)
        return error.reason.exit_code
    except KeyboardInterrupt:
        context.console.note("Interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        return _CLOSED_PIPE
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
        context.console.fail(
            SkillcellError(Reason.BAD_FILE, cause, "Check the path, its permissions and the free disk space")
        )
        return Reason.BAD_FILE.exit_code
    except Exception as error:
        import traceback

        # Python's own exit code, 1, would blame the skill.
        context.console.say(traceback.format_exc().rstrip())
        context.console.fail(SkillcellError(Reason.INTERNAL, repr(error), "Report it, with the trace above"))
        return Reason.INTERNAL.exit_code
