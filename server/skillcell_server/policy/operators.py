"""Who may manage profiles and sign in."""

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.caller import Caller, outside_token


def require_unlimited_operator(caller: Caller) -> None:
    """A profile spans sites, and a person's browser goes anywhere."""
    if not caller.is_operator:
        raise SkillcellError(Reason.OPERATOR_NEEDED, "Only an operator may do this")
    if caller.hosts or caller.skills:
        raise outside_token("is limited to some hosts or skills, and profiles are not")
