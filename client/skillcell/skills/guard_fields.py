"""The manifest's fields for the request guard: `writes:` and `resources:`."""

from collections.abc import Sequence

from skillcell.hosts import split_host
from skillcell.skills.writes import WriteRule, parse_rule
from skillcell.skills.yamltree import LineError, YamlNode

_MAX_RULES = 200
_MAX_CHARACTERS = 32_000
_EXAMPLE = "Write one rule on each line, as in `- POST /issues/*/comments`, or `writes: []` for none"


def read_rules(nodes: Sequence[YamlNode], hosts: Sequence[str]) -> tuple[WriteRule, ...]:
    """`hosts` are those of `host` and `resources`."""
    rules: dict[WriteRule, None] = {}
    characters = 0
    for node in nodes:
        if not isinstance(node.value, str):
            raise LineError(node.line, "an entry of `writes` is not one line of text", _EXAMPLE)
        try:
            rule = parse_rule(node.value)
        except ValueError as error:
            raise LineError(node.line, f"`writes`: {error}", _EXAMPLE) from None
        # A block rule gives no right, so it may name any host.
        if rule.host and not rule.block and not any(_covers(host, rule.host) for host in hosts):
            cause = f"`writes`: {rule.host} is in neither `host` nor `resources`"
            raise LineError(node.line, cause, "Add it to one of them, or begin the path with /")
        rules[rule] = None
        characters += len(str(rule))
        if len(rules) > _MAX_RULES or characters > _MAX_CHARACTERS:
            cause = f"`writes` has over {_MAX_RULES} rules or {_MAX_CHARACTERS:,} characters"
            raise LineError(node.line, cause, "Join similar rules with *")
    return tuple(rules)


def _covers(host: str, other: str) -> bool:
    """Only to tell the author early. The server judges each request's host again."""
    (name, port), (other_name, other_port) = split_host(host), split_host(other)
    is_within = other_name in (name, name.removeprefix("www.")) or other_name.endswith("." + name)
    return is_within and (port in (None, other_port) or (other_port is None and port in (80, 443)))
