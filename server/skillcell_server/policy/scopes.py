"""Which browser commands a session may send."""

from collections.abc import Collection
from enum import StrEnum

from skillcell.errors import Reason, SkillcellError


class Scope(StrEnum):
    READ = "read"
    WRITE = "write"
    SCRIPT = "script"
    ADMIN = "admin"


def may_write(granted: Collection[str], *, read_only: bool) -> bool:
    return Scope.WRITE in granted and not read_only


def may_see_pages(granted: Collection[str], failure: SkillcellError | None) -> bool:
    """In a failure's report or a trace. Not with a token that cannot read, or has just been revoked."""
    return Scope.READ in granted and not (failure and failure.reason is Reason.BAD_TOKEN)


def require_scope(command: str, needed: Scope, granted: Collection[Scope], *, read_only: bool) -> None:
    if read_only and needed is not Scope.READ:
        raise SkillcellError(
            Reason.COMMAND_NOT_ALLOWED,
            f'Command "{command}" not allowed: this browse is read-only',
            "open a browse without --read-only",
        )
    if needed not in granted and not (needed is Scope.SCRIPT and Scope.ADMIN in granted):
        trust = (
            ", and ask your user to run `skillcell trust` on it"
            if needed in (Scope.SCRIPT, Scope.ADMIN)
            else ""
        )
        browse = ". A browse needs a token that names script and not secrets" * (needed is Scope.SCRIPT)
        raise SkillcellError(
            Reason.COMMAND_NOT_ALLOWED,
            f'Command "{command}" not allowed by your token scope',
            f"it needs {needed}: for a skill, put `access: {needed}` in SKILL.md{trust}{browse}",
        )
