"""`run --each`: a line of output for each input, and at the end an account of which inputs ran."""

import signal
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from types import FrameType

from skillcell.batch import BatchResults
from skillcell.batchfiles.lines import FileInput, result_line
from skillcell.batchfiles.reading import open_inputs
from skillcell.cli.context import Context
from skillcell.cli.each_reporter import BatchReporter
from skillcell.cli.saving import save_under
from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.rpc.batches import Input, InputResult
from skillcell.terminal import printable_json
from skillcell.v1.common_pb2 import File, SkillRef
from skillcell.v1.library_pb2 import GetSkillRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub


def run_each(
    skill: SkillRef, files: dict[str, bytes], har: File | None, args: Namespace, context: Context
) -> int:
    _check_flags(args)
    client, skip = context.agent(), args.skip or 0
    summary = client.stub(LibraryServiceStub).GetSkill(GetSkillRequest(skill=skill)).skill
    if summary.HasField("broken"):
        raise SkillcellError(Reason.BAD_SKILL, summary.broken.message, summary.broken.hint)
    shown: deque[str] = deque()  # of the inputs that have no line yet

    def remembered(inputs: Iterator[FileInput]) -> Iterator[Input]:
        for one in inputs:
            shown.append(one.shown)
            yield one.args

    declared = {one.name: one.type for one in summary.args}
    with open_inputs(args.each, declared, context.console.warn) as (count, inputs):
        if skip > count:
            raise SkillcellError(Reason.BAD_USAGE, f"--skip {skip}: there are only {count:,} inputs")
        reporter = BatchReporter(context, skip, count, quiet=args.quiet, verbose=args.verbose)
        results = client.run_each(
            skill,
            remembered(islice(inputs, skip, None)),
            jobs=args.jobs or 1,
            same_session=args.same_session,
            args=args.arg,
            timeout=args.timeout or 0,
            replay=args.replay,
            har=har,
            files=files,
            profile=args.profile,
            slot=context.slot(args.slot),
            unattended=args.unattended,
            guard=context.guards(args.guard),
            locale=context.person.language,
            environment=context.environ,
            on_event=reporter.event,
            on_stderr=reporter.stderr,
        )
        printer = _Printer(results, reporter, args, context)
        stopped: SkillcellError | None = None
        try:
            with reporter, results, _stopping_on_signals(results, reporter):
                for result in results:
                    printer.print(result, shown[0])
                    shown.popleft()  # Only now, since an interrupt must find it here.
        except SkillcellError as error:
            if not reporter.done and error.reason is not Reason.CANCELLED:
                raise
            stopped = error
        except KeyboardInterrupt:
            reporter.sum_up(unknown=len(shown))
            return ExitCode.CANCELLED
    if stopped and stopped.reason is not Reason.CANCELLED:
        context.console.fail(stopped)
    reporter.sum_up()
    if printer.broken:
        raise printer.broken
    if reporter.was_cut_short:
        return ExitCode.CANCELLED
    return stopped.reason.exit_code if stopped else printer.exit_code


class _Printer:
    def __init__(
        self, results: BatchResults, reporter: BatchReporter, args: Namespace, context: Context
    ) -> None:
        self.exit_code = ExitCode.DONE
        self.broken: OSError | None = None  # stdout
        self._results, self._reporter, self._console = results, reporter, context.console
        self._out, self._skip = args.out, args.skip or 0

    def print(self, result: InputResult, shown: str) -> None:
        number = self._skip + result.index + 1
        unsaved = self._save_files(result, number)
        if error := result.error or unsaved:
            refused = error.reason.exit_code is ExitCode.REFUSED
            self.exit_code = max(self.exit_code, ExitCode.REFUSED if refused else ExitCode.SKILL_FAILED)
        line = result_line(shown, result.output, result.error, result.run_id)
        try:
            if not self.broken:
                self._console.write(f"{printable_json(line)}\n".encode())
        except OSError as fault:
            self.broken = fault
            self._results.stop()
            self._console.warn(f"The lines from input {number:,} on could not be written: {fault.strerror}")
        self._reporter.finished(number, result.error)

    def _save_files(self, result: InputResult, number: int) -> SkillcellError | None:
        """Inputs may well give their files one name, so each has a folder."""
        if result.files and not self._out:
            self._reporter.warn_once("The skill made files; pass --out DIR to keep them")
        unsaved = None
        for name, content in result.files.items() if self._out else ():
            try:
                save_under(self._out, f"{number}/{name}", content)
            except SkillcellError as error:
                self._console.fail(unsaved := error)
        return unsaved


@contextmanager
def _stopping_on_signals(results: BatchResults, reporter: BatchReporter) -> Iterator[None]:
    """A run that is cut short may have sent half of its writes, so the first Ctrl-C lets runs finish."""
    interrupts = 0

    def stop(number: int, _frame: FrameType | None) -> None:
        nonlocal interrupts
        interrupts += 1 if number == signal.SIGINT else 2
        if interrupts > 2:
            raise KeyboardInterrupt
        results.stop(cancel=interrupts > 1)
        reporter.stopping(cancel=interrupts > 1)

    heeded = [
        n for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN
    ]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _check_flags(args: Namespace) -> None:
    for flag in ("record", "json", "trace"):
        if getattr(args, flag, None):
            raise SkillcellError(Reason.BAD_USAGE, f"--each and --{flag} do not go together", "Choose one")
    if args.jobs is not None and args.jobs < 1:
        raise SkillcellError(Reason.BAD_USAGE, f"--jobs must be 1 or more, not {args.jobs}")
    if args.skip is not None and args.skip < 0:
        raise SkillcellError(Reason.BAD_USAGE, f"--skip must be 0 or more, not {args.skip}")
