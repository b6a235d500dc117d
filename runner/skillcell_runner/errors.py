"""What can go wrong with a cell. Each error names its cause and, where there is one, the next step."""

MIB = 1024 * 1024


class RunnerError(Exception):
    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class SandboxUnavailable(RunnerError):
    """There is no engine, it cannot apply a lock, it lacks a runtime, or it lost the cell."""


class CellMisbehaved(RunnerError):
    """The cell broke the framing or flooded its stream."""


class OutOfMemory(RunnerError):
    """The script was stopped at the cell's memory limit."""


class OutputTooLarge(RunnerError):
    """The script's stdout or files are over their limit."""


class CellFileError(RunnerError):
    """A file in the cell cannot be read or written, or has a name that is not safe."""


def out_of_memory(limit: int) -> OutOfMemory:
    return OutOfMemory(
        f"The skill ran out of memory at the cell's limit of {limit / MIB:g} MiB.",
        "Make the skill use less memory, or raise SKILLCELL_CELL_MEMORY_BYTES.",
    )


def too_much_stdout(limit: int) -> OutputTooLarge:
    return OutputTooLarge(
        f"The skill printed more than {limit:,} bytes on stdout.",
        "Print less, and write large results to files in $SKILLCELL_OUT.",
    )


def too_much_stderr(limit: int) -> CellMisbehaved:
    return CellMisbehaved(f"The skill flooded stderr with more than {limit:,} bytes.", "Make it log less.")


def too_many_requests(limit: int) -> CellMisbehaved:
    message = f"The skill flooded its channel with more than {limit:,} requests."
    return CellMisbehaved(message, "Look for a loop that does not end.")


def too_many_files(max_bytes: int, max_files: int) -> OutputTooLarge:
    message = f"$SKILLCELL_OUT holds more than {max_bytes:,} bytes or {max_files:,} files."
    return OutputTooLarge(message, "Leave fewer or smaller files.")


def unsafe_name(name: str) -> CellFileError:
    return CellFileError(
        f"The file name {name[:200]!r} is not safe to use.",
        "Use a short relative name in UTF-8, with no '..', backslash or control character.",
    )
