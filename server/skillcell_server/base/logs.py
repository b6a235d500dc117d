"""Logs as one JSON object a line, each with the id of the run that it belongs to."""

import json
import logging
import os
import shutil
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

current_run: ContextVar[str] = ContextVar("run", default="")

LARGEST_LOG_BYTES = 4 * 1024 * 1024
_STANDARD_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message"}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        if run_id := current_run.get():
            entry["run_id"] = run_id
        for key in sorted(vars(record).keys() - _STANDARD_FIELDS):
            value = getattr(record, key)
            entry[key] = round(value, 1) if isinstance(value, float) else value
        if record.exc_info:
            entry["trace"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    # Libraries log requests and queries below this level, and those may hold secrets.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.raiseExceptions = False  # a full disk must not turn each line into a trace
    for package in ("skillcell_server", "skillcell_runner"):
        logging.getLogger(package).setLevel(level.upper())


def trim_log(path: Path) -> None:
    """Keep a log file small. It is cut in place, since this process's stderr stays open on it."""
    if path.is_file() and path.stat().st_size > LARGEST_LOG_BYTES:
        shutil.copyfile(path, path.with_name(path.name + ".1"))
        os.truncate(path, 0)
