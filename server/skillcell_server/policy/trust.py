"""The trust table: what a run gets, given what its manifest asks and what the operator granted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.manifest import Manifest
from skillcell.skills.writes import WEBSOCKET
from skillcell.v1.common_pb2 import TIER_BUNDLED
from skillcell_server.policy.caller import Caller, outside_token
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write_rules import GuardRules

_SCOPES_BY_ACCESS = {
    "read": ("read",),
    "write": ("read", "write"),
    "script": ("read", "write", "script"),
    "admin": ("read", "write", "script", "admin"),
}
_HARMLESS_VARIABLES = frozenset({"LANG", "LC_ALL", "LC_CTYPE", "TERM", "TZ"})
_CELL_VARIABLES = frozenset(
    {"GSTACK_TOKEN", "GSTACK_PORT", "GSTACK_SKILL_TOKEN", "PATH", "HOME", "TMPDIR", "PWD", "OLDPWD"}
    | {"VIRTUAL_ENV", "NODE_OPTIONS", "NODE_PATH"}
    # The caller's proxy would swallow the script's calls to its own loopback.
    | {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"}
)
_CELL_PREFIXES = ("SKILLCELL_", "PYTHON", "LD_", "DYLD_", "BUN_")


@dataclass(frozen=True)
class Rights:
    scopes: frozenset[str]
    sites: Sites
    profile: bool
    secrets: tuple[str, ...]
    whole_environment: bool
    warnings: tuple[str, ...]
    guard: GuardRules


def needs_no_approval(tier: int, *, held_by_server: bool) -> bool:
    """A caller can give any tier to the files that it sends, so only the server's own copy counts."""
    return held_by_server and tier == TIER_BUNDLED


def privileges(manifest: Manifest, *, profile: bool = False) -> list[str]:
    """What the skill asks for that is refused without an approval, in words."""
    asked = []
    if manifest.access == "admin":
        asked.append("admin commands (JavaScript, cookies, storage, headers)")
    if manifest.access == "script":
        asked.append("JavaScript in its pages, under the request guard")
    if profile or manifest.login:
        asked.append("your signed-in profile")
    if manifest.secrets:
        asked.append(f"the secrets {', '.join(manifest.secrets)}")
    return asked


def requests(manifest: Manifest) -> list[str]:
    """All that an approval would grant."""
    asked = privileges(manifest) + (["your environment variables"] if manifest.trusted else [])
    declares = any(not rule.block for rule in manifest.writes or ())
    return asked + (["leave to send its declared writes with no question"] if declares else [])


def decide(
    manifest: Manifest,
    caller: Caller,
    *,
    called: str,
    url_hosts: Sequence[str],
    approved: bool,
    profile: bool,
    replay: bool,
    guard: bool = False,
) -> Rights:
    """`guard` says that the call, the server or an operator wants the guard, whatever the manifest says."""
    asked = privileges(manifest, profile=profile)
    if manifest.hosts_from_args and asked:
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"{manifest.name} goes to any site that it is given, so it cannot have {asked[0]}",
            "Name its hosts in SKILL.md instead of `from-args`",
        )
    # A replay has no profile and only placeholders for secrets. A token that names the script or admin
    # scope could run the same JavaScript in a browse, on the live site.
    harmless = replay and (manifest.access in ("read", "write") or caller.names_scope(manifest.access))
    if asked and not approved and not harmless:
        raise SkillcellError(
            Reason.NOT_TRUSTED,
            f"{manifest.name} asks for {' and '.join(asked)}, and this version of it is not approved",
            f"Ask your user to read it and run `skillcell trust {called}` at a terminal",
        )
    if manifest.secrets and not replay and not caller.allows_scope("secrets"):
        raise outside_token(f"lacks the scope `secrets`, which {manifest.name} needs")
    hosts = url_hosts if manifest.hosts_from_args else manifest.hosts
    if not hosts:
        raise SkillcellError(Reason.BAD_ARGUMENT, f"{manifest.name} needs a URL argument to know its site")
    scrubbed = (
        f"{manifest.name} has `trusted: true` but is not approved, so it runs without your environment."
        f" To approve it: skillcell trust {called}"
    )
    warnings = [scrubbed] if manifest.trusted and not approved else []
    scopes = frozenset(filter(caller.allows_scope, _SCOPES_BY_ACCESS[manifest.access]))
    sites, imposed = caller.narrow(hosts), guard or caller.guard
    rules = GuardRules(hosts=sites)
    if imposed or manifest.guarded:
        # Whoever can write a manifest could otherwise declare their way past an imposed guard.
        rules = _guard_rules(manifest, caller, sites, scopes, counts=approved or replay or not imposed)
        if manifest.resources_problem:
            warnings.append(f"{manifest.resources_problem}, so `resources` is ignored")
    return Rights(
        scopes=scopes,
        sites=sites,
        profile=(profile or bool(manifest.login)) and not replay,
        secrets=manifest.secrets,
        whole_environment=manifest.trusted and approved,
        warnings=tuple(warnings),
        guard=rules,
    )


def _guard_rules(
    manifest: Manifest, caller: Caller, sites: Sites, scopes: frozenset[str], *, counts: bool
) -> GuardRules:
    allowing = tuple(rule for rule in manifest.writes or () if not rule.block)
    declared = allowing if counts and caller.allows_scope("write") else ()
    resources = Sites.of(manifest.resources)
    if caller.hosts:
        own = Sites.of(caller.hosts)
        resources = Sites.of([*filter(own.includes, resources.hosts), *filter(resources.includes, own.hosts)])
    script = "script" in scopes
    return GuardRules(
        guarded=True,
        declared=declared,
        unapproved=() if counts else allowing,
        blocked=tuple(rule for rule in manifest.writes or () if rule.block),
        hosts=sites,
        resources=resources,
        script=script,
        websockets=not script or any(rule.method == WEBSOCKET for rule in declared),
    )


def cell_environment(offered: Mapping[str, str], *, whole: bool) -> dict[str, str]:
    def passes(name: str, value: str) -> bool:
        if not name or "=" in name or "\0" in name + value:
            return False
        if whole:
            return name not in _CELL_VARIABLES and not name.startswith(_CELL_PREFIXES)
        return name in _HARMLESS_VARIABLES

    return {name: value for name, value in offered.items() if passes(name, value)}
