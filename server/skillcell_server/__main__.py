"""The server process. `skillcell serve` and the CLI's start on demand both come here."""

# ruff: noqa: E402
import gc

gc.disable()  # What the imports make lives for good, so looking for garbage in it only delays the start.

import argparse
import asyncio
import json
import logging
import os
import resource
import sys
from contextlib import suppress

from skillcell.config import load_settings
from skillcell_server.app.server import serve
from skillcell_server.app.tuning import tune_process
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.base.logs import configure_logs
from skillcell_server.base.settings import read_settings

gc.freeze()
gc.enable()

_log = logging.getLogger("skillcell_server")


class Starter:
    """Whoever started this server, listening on a pipe for JSON lines until it is ready."""

    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = descriptor
        if descriptor is not None:
            os.set_inheritable(descriptor, False)

    def progress(self, text: str) -> None:
        _log.info(text)
        self._send({"progress": text})

    def finish(self, **last: object) -> None:
        self._send(last)
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _send(self, line: dict[str, object]) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.write(self._descriptor, json.dumps(line).encode() + b"\n")


def _allow_many_connections() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65536), hard))


def main() -> int:
    parser = argparse.ArgumentParser(prog="skillcell serve")
    parser.add_argument("--on-demand", action="store_true", help="leave when long idle")
    parser.add_argument("--ready-fd", type=int, help="report progress and readiness on this descriptor")
    options = parser.parse_args()
    starter = Starter(options.ready_fd)
    configure_logs("info")
    os.umask(0o077)
    # Without vfork, gRPC's fork handlers can crash a child before its exec.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    _allow_many_connections()
    tune_process()
    try:
        raw = load_settings(os.environ)
        configure_logs(read_settings(raw).log_level)
        asyncio.run(
            serve(
                raw,
                on_demand=options.on_demand,
                progress=starter.progress,
                ready=lambda: starter.finish(ready=True),
            )
        )
    except Exception as fault:
        error = as_skillcell_error(fault)
        _log.error(error.message, extra={"reason": error.reason.name, "hint": error.hint})
        starter.finish(reason=error.reason.name, message=error.message, hint=error.hint)
        return error.reason.exit_code
    return 0


if __name__ == "__main__":
    sys.exit(main())
