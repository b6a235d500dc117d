"""A script written for a shared browser fails here in its own words. This adds what to change."""

import re
from collections.abc import Collection

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import SCRIPTS
from skillcell_server.library.library import Skill
from skillcell_server.policy.sign_in import is_sign_in_url

_VARIABLE = re.compile(
    rb"""(?:\benv\.|\b(?:env|environ)\[["']|\b(?:environ\.get|getenv)\(["'])([A-Z][A-Z0-9_]{1,63})\b"""
)
_SET_BY_THE_CELL = re.compile(r"(GSTACK|SKILLCELL)_.*|PATH|HOME|TMPDIR")
_SKILLS_OWN_FAULTS = (Reason.SCRIPT_FAILED, Reason.COMMAND_FAILED, Reason.SITE_NOT_ALLOWED)


def with_porting_hint(
    error: SkillcellError, skill: Skill, *, variables: Collection[str], last_url: str | None
) -> SkillcellError:
    """`variables` are those that the script got; `last_url` is None for a run that had a profile."""
    if error.reason not in _SKILLS_OWN_FAULTS:
        return error
    hints = [_about_sign_in(skill, error, last_url)]
    if error.reason is Reason.SCRIPT_FAILED:
        hints.append(_about_variables(skill, variables))
    hint = ". ".join(filter(None, [error.hint, *hints]))
    return SkillcellError(error.reason, error.message, hint, error.details)


def _about_sign_in(skill: Skill, error: SkillcellError, last_url: str | None) -> str:
    # A sign-in page on another site is refused, so the browser never arrives there.
    refused = error.message.split()[:1] if error.reason is Reason.SITE_NOT_ALLOWED else []
    if last_url is None or skill.manifest.hosts_from_args or not any(map(_is_sign_in, [last_url, *refused])):
        return ""
    return (
        "It came to a sign-in page, and a run starts signed out: put `login: URL` (a private page) in"
        f" SKILL.md, and have your user run `skillcell trust {skill.manifest.name}` and `skillcell login URL`"
    )


def _is_sign_in(url: str) -> bool:
    try:
        return url.startswith("http") and is_sign_in_url(url)
    except ValueError:
        return False


def _about_variables(skill: Skill, variables: Collection[str]) -> str:
    script = skill.folder.files[SCRIPTS[skill.folder.language]][:200_000]
    read = dict.fromkeys(name.decode() for name in _VARIABLE.findall(script))
    missing = ", ".join(
        [name for name in read if name not in variables and not _SET_BY_THE_CELL.fullmatch(name)][:5]
    )
    if not missing:
        return ""
    manifest = skill.manifest
    change = (
        "set it, and" if manifest.trusted else "pass it with --arg, or put `trusted: true` in SKILL.md and"
    )
    return (
        f"The script reads {missing}, which its environment lacks:"
        f" {change} have your user approve the skill with `skillcell trust {manifest.name}`"
    )
