"""What can go wrong with a cell. Each error names its cause and, where there is one, the next step."""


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
