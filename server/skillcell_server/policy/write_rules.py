"""Which rules of the request guard a session has, and which writes they match. In doubt, none does."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from skillcell.hosts import split_host
from skillcell.skills.writes import ONE_SEGMENT, REST, WriteRule
from skillcell_server.policy.action_fields import goes_beyond
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write import Write
from skillcell_server.policy.write_fields import same_name

# What a server may take for the end of a segment, or decode once more.
_IRREGULAR_SEGMENT = re.compile(r"[/\\;\x00-\x1f\x7f\ufffd\uff0f\uff3c]|%[0-9a-fA-Fu]{2}|^[.\s\uff0e]*$")


@dataclass(frozen=True)
class GuardRules:
    guarded: bool = False
    declared: tuple[WriteRule, ...] = ()  # those that count
    unapproved: tuple[WriteRule, ...] = ()  # those that would count, were the digest approved
    blocked: tuple[WriteRule, ...] = ()
    hosts: Sites = field(default_factory=Sites.anywhere)
    resources: Sites = field(default_factory=lambda: Sites(()))
    script: bool = False  # it is guarded and may run JavaScript
    websockets: bool = True
    follows_gate: bool = True  # a yes at the gate lets the command's writes go

    def reaches(self, url: str) -> bool:
        return self.hosts.covers(url) or self.resources.covers(url)

    def may_connect_after_script(self, name: str, port: int) -> bool:
        return not self.guarded or any(s.covers_target(name, port) for s in (self.hosts, self.resources))

    def declares(self, write: Write) -> bool:
        return self.reaches(write.url) and allows(self.declared, write, self.hosts)

    def blocks(self, write: Write) -> bool:
        return blocks(self.blocked, write, self.hosts)


def allows(rules: Iterable[WriteRule], write: Write, hosts: Sites) -> bool:
    """`hosts` are what a rule with no host means. Each operation of a GraphQL request needs a rule."""
    allowing = [rule for rule in rules if not rule.block and not goes_beyond(rule, write)]
    return not write.doubt and _cover(allowing, write, hosts)


def blocks(rules: Iterable[WriteRule], write: Write, hosts: Sites) -> bool:
    return _cover([rule for rule in rules if rule.block], write, hosts)


def is_plain_segment(segment: str) -> bool:
    """Whether a wildcard may stand for it. Any other matches only a rule that spells it out."""
    return not _IRREGULAR_SEGMENT.search(unquote(segment))


def has_field(write: Write, name: str, value: str | None) -> bool:
    """Whether the field is there, with that value under every name that a server might take for it."""
    if not write.body.understood or not any(found.name == name for found in write.fields):
        return False
    every = write.fields + write.query.alternatives + write.body.alternatives
    return value is None or all(
        found.name == name and found.value == value and found.place not in ("file", "nested")
        for found in every
        if same_name(found.name, name)
    )


def _cover(rules: list[WriteRule], write: Write, hosts: Sites) -> bool:
    allowed = {
        rule.operation
        for rule in rules
        if rule.method == write.method
        and _is_host(rule.host, write, hosts)
        and _is_path(rule.path, write.segments)
        and all(has_field(write, name, value) for name, value in rule.fields)
    }
    return "" in allowed or (bool(allowed) and bool(write.operations) and write.operations <= allowed)


def _is_host(host: str, write: Write, hosts: Sites) -> bool:
    if write.target is None:
        return False
    if not host:
        return hosts.covers_target(*write.target)
    name, port = split_host(host)
    return write.target == (name, port or (443 if write.url.lower().startswith("https:") else 80))


def _is_path(path: str, segments: tuple[str, ...]) -> bool:
    wanted = path[1:].split("/")
    if wanted[-1] == REST and len(segments) >= len(wanted):
        wanted[-1:] = [ONE_SEGMENT] * (len(segments) - len(wanted)) + [ONE_SEGMENT if segments[-1] else ""]
    return len(wanted) == len(segments) and all(
        is_plain_segment(segment) if pattern == ONE_SEGMENT else segment == pattern
        for pattern, segment in zip(wanted, segments, strict=True)
    )
