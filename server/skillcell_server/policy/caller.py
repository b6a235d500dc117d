"""Who is calling: the claims of an API token, and what they allow."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.sites import Sites

SCOPES = ("read", "write", "script", "admin", "secrets")


class Role(StrEnum):
    AGENT = "agent"
    OPERATOR = "operator"


def outside_token(what: str) -> SkillcellError:
    return SkillcellError(Reason.OUTSIDE_TOKEN, f"This token {what}", "Ask an operator for a wider token")


@dataclass(frozen=True)
class Caller:
    """Empty `skills`, `hosts` or `scopes` set no limit of their own."""

    token_id: str
    subject: str
    role: Role
    expires_at: int
    skills: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    waived_triggers: tuple[str, ...] = ()
    waived_hosts: tuple[str, ...] = ()
    guard: bool = False

    @classmethod
    def from_claims(cls, claims: Mapping[str, Any]) -> "Caller":
        return cls(
            token_id=claims["jti"],
            subject=claims["sub"],
            role=Role(claims["role"]),
            expires_at=claims["exp"],
            skills=tuple(claims["skills"]),
            hosts=tuple(claims["sites"]),
            scopes=tuple(claims["scopes"]),
            waived_triggers=tuple(claims["waive"]),
            waived_hosts=tuple(claims["waive_sites"]),
            guard=bool(claims.get("guard")),  # older tokens lack it
        )

    def claims(self) -> dict[str, object]:
        return {
            "jti": self.token_id,
            "sub": self.subject,
            "role": self.role.value,
            "exp": self.expires_at,
            "skills": self.skills,
            "sites": self.hosts,
            "scopes": self.scopes,
            "waive": self.waived_triggers,
            "waive_sites": self.waived_hosts,
            "guard": self.guard,
        }

    @property
    def is_operator(self) -> bool:
        return self.role is Role.OPERATOR

    @property
    def limits(self) -> tuple[object, ...]:
        return self.skills, self.hosts, self.scopes, self.waived_triggers, self.waived_hosts, self.guard

    @property
    def only_subject(self) -> str | None:
        """The one subject whose runs, browses and requests it sees. None for an operator, who sees all."""
        return None if self.is_operator else self.subject

    def owns(self, subject: str) -> bool:
        return subject == self.subject

    def sees(self, subject: str) -> bool:
        return self.is_operator or self.owns(subject)

    def may_read_source(self, *, held_by_server: bool) -> bool:
        """Of a skill that is installed on the server, an agent sees only the manifest."""
        return self.is_operator or not held_by_server

    def allows_scope(self, scope: str) -> bool:
        return not self.scopes or self.names_scope(scope)

    def names_scope(self, scope: str) -> bool:
        return scope in self.scopes or (scope == "script" and "admin" in self.scopes)

    def allows_servers_skill(self, name: str) -> bool:
        """By its name alone, whatever its digest."""
        return not self.skills or name in self.skills

    def allows_skill(self, name: str, digest: str, *, held_by_server: bool) -> bool:
        # Anyone can give a folder any name, so a name counts only for the server's own copy.
        return not self.skills or digest in self.skills or (held_by_server and name in self.skills)

    def require_skill(self, name: str, digest: str, *, held_by_server: bool) -> None:
        if not self.allows_skill(name, digest, held_by_server=held_by_server):
            raise outside_token(
                f"is for {', '.join(self.skills)}, not for the skill {name[:64]} that was given"
            )

    def narrow(self, hosts: Iterable[str]) -> Sites:
        """The part of `hosts` that this token may visit."""
        wanted = Sites.of(hosts)
        if not self.hosts:
            return wanted
        own = Sites.of(self.hosts)
        common = [host for host in wanted.hosts if own.includes(host)]
        common += [host for host in own.hosts if wanted.includes(host)]
        if not common:
            raise outside_token(f"is for {', '.join(self.hosts)}, not for {', '.join(wanted.hosts)}")
        return Sites.of(common)

    def check_may_issue(self, other: "Caller") -> None:
        if self.guard and not other.guard:
            raise outside_token("is guarded, so it can issue only guarded tokens")
        if self.skills and not (other.skills and set(other.skills) <= set(self.skills)):
            raise outside_token(f"can issue tokens only for the skills {', '.join(self.skills)}")
        if self.scopes and not (other.scopes and all(map(self.names_scope, other.scopes))):
            raise outside_token(f"can issue tokens only with the scopes {', '.join(self.scopes)}")
        if self.hosts and not (other.hosts and all(map(Sites.of(self.hosts).includes, other.hosts))):
            raise outside_token(f"can issue tokens only for {', '.join(self.hosts)}")
