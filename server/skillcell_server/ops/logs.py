"""Logs as one JSON object a line, each with the id of the run that it belongs to."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

current_run: ContextVar[str] = ContextVar("run", default="")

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
