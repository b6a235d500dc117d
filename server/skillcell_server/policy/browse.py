"""What an interactive browse gets, given what it asks and what its token allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.caller import SCOPES, Caller, outside_token
from skillcell_server.policy.sites import Sites


@dataclass(frozen=True)
class BrowseRights:
    sites: Sites
    scopes: frozenset[str]
    secrets: bool


def decide(caller: Caller, hosts: Sequence[str], *, read_only: bool, profile: bool) -> BrowseRights:
    if caller.skills:
        raise outside_token(f"is for the skills {', '.join(caller.skills)}, not for browsing")
    if profile and not hosts:
        raise SkillcellError(Reason.BAD_USAGE, "A browse with a profile must name its sites", "Add --host")
    # Unlike a skill, a browse has no approved digest, so its token must name admin and secrets.
    scopes = {scope for scope in ("read", "write") if caller.allows_scope(scope)} | (
        {"admin"} & set(caller.scopes)
    )
    limit = hosts or caller.hosts
    return BrowseRights(
        sites=caller.narrow(limit) if limit else Sites.anywhere(),
        scopes=frozenset(scopes & {"read"} if read_only else scopes),
        secrets="secrets" in caller.scopes and not read_only,
    )


def require_same_limits(caller: Caller, opener: Caller) -> None:
    """A browse has its opener's rights, which a narrower token of that subject must not borrow."""
    if caller.limits != opener.limits:
        raise outside_token("has other limits than the one that opened this browse")


def for_replay_of_own_browse(caller: Caller, access: str) -> Caller:
    """These very commands were allowed on the live site, and a replay reaches nothing."""
    return replace(caller, scopes=SCOPES) if access == "admin" else caller
