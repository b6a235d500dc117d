"""Where a secret may be typed."""

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.sites import Sites


def secret_refused(message: str, hint: str) -> SkillcellError:
    return SkillcellError(Reason.SECRET_NOT_ALLOWED, message, hint)


def require_secret_site(name: str, sites: Sites, origin: str) -> None:
    if not sites.covers(origin):
        raise secret_refused(
            f"The secret {name} is for {sites}, and this field is on {origin}",
            f"the operator can bind it to more hosts with `skillcell secret set {name} --host HOST`",
        )


def require_secret_field(name: str, selector: str, *, is_masked: bool | None, any_field: bool) -> None:
    """`is_masked` is None for an element that is no text field."""
    if is_masked is None or not (any_field or is_masked):
        raise secret_refused(
            f"The secret {name} goes only into a password field, and {selector} is not one",
            f"the operator can allow other text fields with `skillcell secret set {name} --any-field`",
        )
