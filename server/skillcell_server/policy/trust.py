"""The trust table: what a run gets, given what its manifest asks and what the operator granted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.manifest import Manifest
from skillcell_server.policy.caller import Caller, outside_token
from skillcell_server.policy.sites import Sites

_SCOPES_BY_ACCESS = {"read": ("read",), "write": ("read", "write"), "admin": ("read", "write", "admin")}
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


def privileges(manifest: Manifest, *, profile: bool = False) -> list[str]:
    """What the skill asks for that is refused without an approval, in words."""
    asked = []
    if manifest.access == "admin":
        asked.append("admin commands (JavaScript, cookies, storage, headers)")
    if profile or manifest.login:
        asked.append("your signed-in profile")
    if manifest.secrets:
        asked.append(f"the secrets {', '.join(manifest.secrets)}")
    return asked


def requests(manifest: Manifest) -> list[str]:
    """All that an approval would grant."""
    return privileges(manifest) + (["your environment variables"] if manifest.trusted else [])


def decide(
    manifest: Manifest,
    caller: Caller,
    *,
    called: str,
    url_hosts: Sequence[str],
    approved: bool,
    profile: bool,
    replay: bool,
) -> Rights:
    asked = privileges(manifest, profile=profile)
    if manifest.hosts_from_args and asked:
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"{manifest.name} goes to any site that it is given, so it cannot have {asked[0]}",
            "Name its hosts in SKILL.md instead of `from-args`",
        )
    # A replay has no profile and only placeholders for secrets. A token that names the admin
    # scope could run the same JavaScript in a browse, on the live site.
    harmless = replay and (manifest.access != "admin" or "admin" in caller.scopes)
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
    return Rights(
        scopes=frozenset(filter(caller.allows_scope, _SCOPES_BY_ACCESS[manifest.access])),
        sites=caller.narrow(hosts),
        profile=(profile or bool(manifest.login)) and not replay,
        secrets=manifest.secrets,
        whole_environment=manifest.trusted and approved,
        warnings=(scrubbed,) if manifest.trusted and not approved else (),
    )


def cell_environment(offered: Mapping[str, str], *, whole: bool) -> dict[str, str]:
    def passes(name: str, value: str) -> bool:
        if not name or "=" in name or "\0" in name + value:
            return False
        if whole:
            return name not in _CELL_VARIABLES and not name.startswith(_CELL_PREFIXES)
        return name in _HARMLESS_VARIABLES

    return {name: value for name, value in offered.items() if passes(name, value)}
