"""Shows how a batch is getting on."""

import time

from skillcell.cli.context import Context
from skillcell.cli.events import Reporter
from skillcell.cli.render import span
from skillcell.errors import SkillcellError
from skillcell.v1 import common_pb2

_MOST_REMEMBERED_WARNINGS = 1000
_MOST_SHOWN_FAILURES = 20
_REDRAW_SECONDS = 0.1


class BatchReporter(Reporter):
    def __init__(self, context: Context, skipped: int, count: int, *, quiet: bool, verbose: bool) -> None:
        super().__init__(context, quiet=quiet)
        self.done = self._failed = 0
        self.was_cut_short = False
        self._console, self._skipped, self._count, self._verbose = context.console, skipped, count, verbose
        self._began, self._drawn = time.monotonic(), 0.0
        self._warned: set[str] = set()
        self._questions: dict[str, common_pb2.Event] = {}  # The first is the one on the screen.

    def event(self, event: common_pb2.Event) -> None:
        label = (
            f"Input {self._skipped + int(event.details['input']) + 1:,}: " if "input" in event.details else ""
        )
        if event.kind == common_pb2.EVENT_KIND_WARNING:
            self.warn_once(event.message, label)
        elif event.kind == common_pb2.EVENT_KIND_APPROVAL_REQUESTED:
            event.message = label + event.message
            self._questions[event.details["id"]] = event
            if len(self._questions) == 1:
                super().event(event)
        elif event.kind == common_pb2.EVENT_KIND_APPROVAL_ENDED:
            was_shown = next(iter(self._questions), None) == event.details["id"]
            self._questions.pop(event.details["id"], None)
            if was_shown:
                super().event(event)
                if waiting := next(iter(self._questions.values()), None):
                    super().event(waiting)
        elif self._verbose:
            self._console.note(label + event.message)
        self._draw(at_once=event.kind != common_pb2.EVENT_KIND_NAVIGATED)

    def warn_once(self, message: str, label: str = "") -> None:
        """Most warnings are the same for every input."""
        if len(self._warned) >= _MOST_REMEMBERED_WARNINGS:
            self._warned.clear()
        if self._verbose or message not in self._warned:
            self._console.warn(label + message)
        self._warned.add(message)

    def finished(self, number: int, error: SkillcellError | None) -> None:
        self.done += 1
        self._failed += error is not None
        if error and not self._console.out_is_terminal:  # There, its line says it.
            if self._failed <= _MOST_SHOWN_FAILURES or self._verbose:
                self._console.warn(f"Input {number:,} failed: {error.message} [{error.reason.name}]")
            elif self._failed == _MOST_SHOWN_FAILURES + 1:
                self._console.warn("Further failures are only in the output")
        self._draw(at_once=self._console.out_is_terminal)

    def stopping(self, *, cancel: bool) -> None:
        self.was_cut_short = cancel
        gently = "Starting no more inputs. Those under way will finish, unless you press Ctrl-C again"
        self._console.note("Ending the inputs under way" if cancel else gently, strong=True)

    def sum_up(self, unknown: int = 0) -> None:
        """`unknown` inputs were sent, and their results were not awaited."""
        last = self._skipped + self.done
        took = span(time.monotonic() - self._began)
        tally = f"{self.done - self._failed:,} succeeded and {self._failed:,} failed, in {took}"
        if not self._count:
            self._console.warn("There are no inputs, so nothing was run")
            return
        if last == self._count:
            if self._failed or not self._quiet:
                self._console.note(f"All inputs are done: {tally}")
            return
        self._console.note(f"Stopped after input {last:,} of {self._count:,}: {tally}", strong=True)
        if unknown:
            doubt = f"Inputs {last + 1:,} to {last + unknown:,} may have run. See `skillcell runs`"
            self._console.note(doubt, strong=True)
        if (tried := last + unknown) < self._count:
            rest = f"Nothing was run from input {tried + 1:,} on. To go on from there, use --skip {tried}"
            self._console.note(rest, strong=True)

    def _draw(self, *, at_once: bool) -> None:
        now = time.monotonic()
        if self._quiet or self._questions or not self._console.err_is_terminal:
            return
        if at_once or now - self._drawn >= _REDRAW_SECONDS:
            self._drawn, last = now, self._skipped + self.done
            parts = [f"{last:,} of {self._count:,} done", *[f"{self._failed:,} failed"] * bool(self._failed)]
            if self.done:
                each = (now - self._began) / self.done
                parts += [f"{1 / each:.1f} a second", f"about {span(each * (self._count - last))} left"]
            self._console.progress(", ".join(parts))
