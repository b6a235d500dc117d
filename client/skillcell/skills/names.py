"""The rule for a skill's name, which is also a folder's name in every tier."""

import re

from skillcell.errors import Reason, SkillcellError

NAME_RULE = "Use up to 64 lower-case letters, digits and single inner hyphens, starting with a letter"


def is_skill_name(text: str) -> bool:
    return len(text) <= 64 and re.fullmatch(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*", text) is not None


def require_skill_name(text: str) -> str:
    if not is_skill_name(text):
        raise SkillcellError(Reason.BAD_USAGE, f"{text[:80]!r} cannot be a skill's name", NAME_RULE)
    return text
