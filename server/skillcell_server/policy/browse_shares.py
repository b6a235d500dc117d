"""How the open browses are shared among subjects."""

from collections.abc import Sequence

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.caller import Caller

_CLOSE_ONE = "Close one with `skillcell browse close`, or raise SKILLCELL_MAX_BROWSES"


def require_room(caller: Caller, holders: Sequence[Caller], most: int) -> None:
    """`holders` opened the browses that are open.

    A subject may open another while it has fewer than are left, so it never takes more than half of what
    the others leave. An operator can always open its first, past the limit if need be.
    """
    own = [holder for holder in holders if holder.subject == caller.subject]
    if caller.is_operator and not any(holder.is_operator for holder in own):
        return
    left = most - len(holders)
    if left <= 0:
        raise SkillcellError(Reason.OVERLOADED, f"{len(holders)} browses are open already", _CLOSE_ONE)
    if len(own) >= left:
        message = f"{caller.subject} has {len(own)} browses open, which is its share of the server's {most}"
        raise SkillcellError(Reason.OVERLOADED, message, _CLOSE_ONE)
