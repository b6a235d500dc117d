"""What an interactive browse gets, given what it asks and what its token allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.caller import SCOPES, Caller, outside_token
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write_rules import GuardRules


@dataclass(frozen=True)
class BrowseRights:
    sites: Sites
    scopes: frozenset[str]
    secrets: bool
    guard: GuardRules


def decide(
    caller: Caller, hosts: Sequence[str], *, read_only: bool, profile: bool, guard: bool = False
) -> BrowseRights:
    if caller.skills:
        raise outside_token(f"is for the skills {', '.join(caller.skills)}, not for browsing")
    if profile and not hosts:
        raise SkillcellError(Reason.BAD_USAGE, "A browse with a profile must name its sites", "Add --host")
    # Unlike a skill, a browse has no approved digest, so its token must name script, admin and secrets.
    scopes = {scope for scope in ("read", "write") if caller.allows_scope(scope)} | (
        {"admin"} & set(caller.scopes)
    )
    # A script could read a secret that was filled in, and only admin is trusted with that.
    if "admin" in scopes or ("script" in caller.scopes and "secrets" not in caller.scopes):
        scopes.add("script")
    limit = hosts or caller.hosts
    sites = caller.narrow(limit) if limit else Sites.anywhere()
    guarded = guard or caller.guard or ("script" in scopes and "admin" not in scopes)
    script = guarded and "script" in scopes and not read_only
    return BrowseRights(
        sites=sites,
        guard=GuardRules(guarded=guarded, hosts=sites, script=script, websockets=not script),
        scopes=frozenset(scopes & {"read"} if read_only else scopes),
        secrets="secrets" in caller.scopes and not read_only,
    )


def require_same_limits(caller: Caller, opener: Caller) -> None:
    """A browse has its opener's rights, which a narrower token of that subject must not borrow."""
    if caller.limits != opener.limits:
        raise outside_token("has other limits than the one that opened this browse")


def for_replay_of_own_browse(caller: Caller, access: str) -> Caller:
    """These very commands were allowed on the live site, and a replay reaches nothing."""
    return replace(caller, scopes=SCOPES) if access in ("script", "admin") else caller
