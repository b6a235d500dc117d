"""Ends a set-up program as the CLI would end."""

import os
from collections.abc import Callable

from skillcell.cli.console import Console
from skillcell.errors import ExitCode
from skillcell_server.base.faults import as_skillcell_error


def exit_code_of(program: Callable[[Console], ExitCode]) -> ExitCode:
    console = Console(os.environ)
    try:
        return program(console)
    except KeyboardInterrupt:
        return ExitCode.CANCELLED
    except Exception as fault:
        error = as_skillcell_error(fault)
        console.fail(error)
        return error.reason.exit_code
