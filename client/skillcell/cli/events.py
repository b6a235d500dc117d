"""Shows what happens during a run or a browse."""

from skillcell.cli.context import Context
from skillcell.v1 import common_pb2


class Reporter:
    def __init__(self, context: Context, *, quiet: bool = False) -> None:
        self._context = context
        self._quiet = quiet

    def event(self, event: common_pb2.Event) -> None:
        console = self._context.console
        if event.kind == common_pb2.EVENT_KIND_WARNING:
            console.warn(event.message)
        elif not self._quiet:
            console.note(event.message)

    def stderr(self, data: bytes) -> None:
        if not self._quiet:
            self._context.console.skill_log(data)

    def __enter__(self) -> "Reporter":
        return self

    def __exit__(self, *_: object) -> None:
        self._context.console.end_skill_log()
