"""Who may read what a browse did."""

from collections.abc import Iterable, Sequence

from skillcell_server.policy.caller import SCOPES, Caller, outside_token
from skillcell_server.policy.sites import Sites


def require_may_read(caller: Caller, allowed_hosts: Sequence[str], used_scopes: Iterable[str] = ()) -> None:
    """The recording holds pages and files that a narrower token of the same subject could not have had.

    `allowed_hosts` is where the browse was allowed to go, and is empty if that was anywhere.
    """
    if caller.skills:
        raise outside_token("is for named skills, so it cannot read a browse")
    if caller.hosts and not (allowed_hosts and all(map(Sites.of(caller.hosts).includes, allowed_hosts))):
        reach = ", ".join(allowed_hosts) or "any site"
        raise outside_token(f"is for {', '.join(caller.hosts)}, and the browse was open to {reach}")
    if lacking := [scope for scope in used_scopes if scope in SCOPES and not caller.allows_scope(scope)]:
        raise outside_token(f"lacks the scope {lacking[0]}, which the browse used")
