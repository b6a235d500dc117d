"""Where a secret may be typed, and which selectors could spell one out."""

import re

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.sites import Sites

_TESTS_PART = re.compile(r"[*^$|~]\s*=|internal:(attr|testid)|@\s*[\w*]")
# What an `internal:` engine is given is JSON, whose escapes can stand for any sign.
_NAMES_ANY = re.compile(
    r"@\s*(\*|node)|attribute\s*::|aria-template|/\*.*\*/|internal:(has|has-not|and|or|chain)\s*=.*\\",
    re.IGNORECASE | re.DOTALL,
)
# An element's accessible name takes in the values of the fields within it, or of those that label it.
_TESTS_PART_OF_NAME = re.compile(
    r"role\s*=.*(name|description)\s*([*^$|~]\s*=|=\s*/)|internal:role", re.DOTALL
)
# A button's or a link's seldom does, so those are refused only on a page where it does.
_OTHER_ROLE = re.compile(r"role\s*=(?!(button|link)\b)|internal:role")


def probed_attributes(selector: str) -> list[str]:
    """The attributes of which it might test a part, and so learn a value letter by letter. `*` is any."""
    if _NAMES_ANY.search(selector):
        return ["*"]
    by_name = []
    if _TESTS_PART_OF_NAME.search(selector):
        by_name = ["value" if _OTHER_ROLE.search(selector) else "control-name"]
    if not _TESTS_PART.search(selector):
        return by_name
    return ["*"] if "\\" in selector else [*by_name, *re.findall(r"[\w-]+", selector.lower())]


def secret_refused(message: str, hint: str) -> SkillcellError:
    return SkillcellError(Reason.SECRET_NOT_ALLOWED, message, hint)


def require_secret_site(name: str, sites: Sites, origin: str) -> None:
    if not sites.covers(origin):
        raise secret_refused(
            f"The secret {name} is for {sites}, and this field is on {origin}",
            f"the operator can bind it to more hosts with `skillcell secret set {name} --host HOST`",
        )


def require_code_field(name: str, selector: str, *, single_line: bool | None, any_field: bool) -> None:
    """Sites seldom mask a one-time code. `single_line` is None for an element that is no text field."""
    if single_line is None or not (any_field or single_line):
        raise secret_refused(
            f"A code of the secret {name} goes only into a one-line text field, and {selector} is not one",
            f"the operator can allow other text fields with `skillcell secret set {name} --totp --any-field`",
        )


def require_secret_field(name: str, selector: str, *, is_masked: bool | None, any_field: bool) -> None:
    """`is_masked` is None for an element that is no text field."""
    if is_masked is None or not (any_field or is_masked):
        raise secret_refused(
            f"The secret {name} goes only into a password field, and {selector} is not one",
            f"the operator can allow other text fields with `skillcell secret set {name} --any-field`",
        )
