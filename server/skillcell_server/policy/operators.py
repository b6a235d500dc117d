"""What only an operator may do."""

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.caller import Caller, outside_token


def require_operator(caller: Caller, what: str = "do this") -> None:
    if not caller.is_operator:
        raise SkillcellError(
            Reason.OPERATOR_NEEDED, f"Only an operator may {what}", "Ask your user to do it at a terminal"
        )


def require_unlimited_operator(caller: Caller, what: str = "manage profiles") -> None:
    """For profiles and the console, which both span every site and skill."""
    require_operator(caller, what)
    if caller.hosts or caller.skills:
        raise outside_token(f"is limited to some hosts or skills, so it may not {what}")


def may_install_skills(caller: Caller) -> bool:
    """Anyone else can only propose one."""
    return caller.is_operator


def require_may_lift_guard(caller: Caller) -> None:
    if caller.guard:
        raise outside_token("is guarded, so it cannot lift the guard from a skill")
