"""Every way in which skillcell fails, with its gRPC status and the CLI's exit code."""

from collections.abc import Mapping
from enum import Enum, IntEnum

CHECK_BEFORE_REPEATING = "The run was not retried. Check what it did before you run it again"
ERROR_DOMAIN = "skillcell"
_WHEREABOUTS = ("script", "command", "last_command", "page", "nearest", "screenshot")


class ExitCode(IntEnum):
    DONE = 0
    SKILL_FAILED = 1
    BAD_USAGE = 2
    REFUSED = 3
    UNAVAILABLE = 4
    TIMED_OUT = 124
    CANCELLED = 130


_FAILED, _USAGE = ExitCode.SKILL_FAILED, ExitCode.BAD_USAGE
_REFUSED, _DOWN = ExitCode.REFUSED, ExitCode.UNAVAILABLE


class Reason(Enum):
    """Stable codes: a name here is public API, and docs/errors.md is generated from this table."""

    SCRIPT_FAILED = (_FAILED, "ABORTED", "The script exited with a status other than 0")
    TESTS_FAILED = (_FAILED, "ABORTED", "The skill's tests failed, or it has none")
    BAD_OUTPUT = (_FAILED, "ABORTED", "stdout is not one JSON document, or does not fit `output`")
    OUTPUT_TOO_LARGE = (_FAILED, "ABORTED", "stdout or the returned files exceeded their size limit")
    OUT_OF_MEMORY = (_FAILED, "ABORTED", "The cell, or the session's pages, ran out of memory")
    CELL_MISBEHAVED = (_FAILED, "ABORTED", "The cell broke the protocol or flooded its channel")
    COMMAND_FAILED = (_FAILED, "ABORTED", "A browser command failed")
    NOT_IN_RECORDING = (_FAILED, "ABORTED", "A replay needs a page that its HAR file lacks")
    SITE_UNREACHABLE = (_FAILED, "ABORTED", "The site did not answer")
    RATE_LIMITED = (_FAILED, "ABORTED", "In a batch, the site refused a request as one too many")

    BAD_USAGE = (_USAGE, "INVALID_ARGUMENT", "A flag, field or command argument is wrong")
    BAD_SETTING = (_USAGE, "INVALID_ARGUMENT", "A variable or `config.toml` is wrong")
    BAD_SKILL = (_USAGE, "INVALID_ARGUMENT", "The skill's folder or manifest is broken")
    BAD_ARGUMENT = (_USAGE, "INVALID_ARGUMENT", "An `--arg` does not fit the manifest")
    BAD_FILE = (_USAGE, "INVALID_ARGUMENT", "A HAR or other input file cannot be read")
    TOO_LARGE = (_USAGE, "INVALID_ARGUMENT", "The input exceeds a documented limit")
    UNKNOWN_COMMAND = (_USAGE, "INVALID_ARGUMENT", "There is no such browser command")
    UNKNOWN_SKILL = (_USAGE, "NOT_FOUND", "No project, global or bundled skill has that name")
    NOT_FOUND = (_USAGE, "NOT_FOUND", "There is no run, token, tab or other item with that id")
    ALREADY_EXISTS = (_USAGE, "ALREADY_EXISTS", "The operation would overwrite something that exists")
    IN_USE = (_USAGE, "FAILED_PRECONDITION", "The resource is in use right now")
    ENVIRONMENT_WANTED = (
        _USAGE,
        "FAILED_PRECONDITION",
        "The skill is approved to get the caller's environment; repeat the call with it",
    )

    BAD_TOKEN = (_REFUSED, "UNAUTHENTICATED", "The token is missing, expired, revoked or not genuine")
    OPERATOR_NEEDED = (_REFUSED, "PERMISSION_DENIED", "Only an operator may do this")
    OUTSIDE_TOKEN = (_REFUSED, "PERMISSION_DENIED", "The token is limited to other skills, sites or scopes")
    NOT_TRUSTED = (
        _REFUSED,
        "PERMISSION_DENIED",
        "The skill asks for permissions that an operator has not approved",
    )
    COMMAND_NOT_ALLOWED = (_REFUSED, "PERMISSION_DENIED", "The command is outside the granted scopes")
    SITE_NOT_ALLOWED = (_REFUSED, "PERMISSION_DENIED", "The page is outside the declared hosts")
    ADDRESS_NOT_ALLOWED = (
        _REFUSED,
        "PERMISSION_DENIED",
        "The network address is not public, and is not listed as allowed",
    )
    APPROVAL_NEEDED = (
        _REFUSED,
        "PERMISSION_DENIED",
        "A person must approve this, but nobody could be asked or nobody answered",
    )
    APPROVAL_DENIED = (_REFUSED, "PERMISSION_DENIED", "A person denied the request")
    TARGET_CHANGED = (
        _REFUSED,
        "PERMISSION_DENIED",
        "The element changed while the request waited for approval",
    )
    SIGN_IN_NEEDED = (_REFUSED, "PERMISSION_DENIED", "The profile is signed out of the site")
    BOT_WALL = (_REFUSED, "PERMISSION_DENIED", "The site answered with a wall against automated browsers")
    SECRET_NOT_ALLOWED = (
        _REFUSED,
        "PERMISSION_DENIED",
        "A secret is missing, or is not allowed on that site or field",
    )

    SERVER_UNAVAILABLE = (_DOWN, "UNAVAILABLE", "The server cannot be reached, or is stopping")
    SANDBOX_UNAVAILABLE = (_DOWN, "UNAVAILABLE", "No cell could be started, or the sandbox back end lost it")
    BROWSER_UNAVAILABLE = (_DOWN, "UNAVAILABLE", "The browser cannot be started, or it died")
    STORE_UNAVAILABLE = (_DOWN, "UNAVAILABLE", "The database or the disk failed")
    OVERLOADED = (_DOWN, "RESOURCE_EXHAUSTED", "The queue is full; nothing was started")
    INTERRUPTED = (_DOWN, "UNAVAILABLE", "The server stopped during the run")
    INTERNAL = (_DOWN, "INTERNAL", "A fault in skillcell; the server's log has the trace")

    TIMED_OUT = (ExitCode.TIMED_OUT, "DEADLINE_EXCEEDED", "The time limit was reached")
    CANCELLED = (ExitCode.CANCELLED, "CANCELLED", "The run was cancelled")

    def __init__(self, exit_code: ExitCode, grpc_code: str, meaning: str) -> None:
        self.exit_code = exit_code
        self.grpc_code = grpc_code
        self.meaning = meaning


class SkillcellError(Exception):
    """A failure with its cause (`message`) and the next step (`hint`)."""

    def __init__(
        self, reason: Reason, message: str, hint: str = "", details: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.hint = hint
        self.details = dict(details or {})

    def whereabouts(self) -> list[tuple[str, str]]:
        """The labels and values of the details that say where it failed. They quote a page or a skill."""
        found = [(key, line) for key in _WHEREABOUTS for line in self.details.get(key, "").split("\n")]
        return [(key.replace("_", " "), line) for key, line in found if line]

    def __str__(self) -> str:
        return f"{self.message} ({self.hint})" if self.hint else self.message
