"""Rules of `writes:` in plain words. The words come from the method and the path, so show the lines too."""

import re
from collections.abc import Sequence

from skillcell.skills.writes import ONE_SEGMENT, REST, WEBSOCKET, WriteRule

_BY_METHOD = {"PUT": "create or replace", "PATCH": "change", "DELETE": "delete"}
_BY_LAST_SEGMENT = {
    **dict.fromkeys(("new", "add", "create"), "create"),
    **dict.fromkeys(("edit", "change", "update"), "change"),
    **dict.fromkeys(("delete", "remove", "destroy"), "delete"),
    **{verb: verb for verb in ("move", "copy", "rename", "publish", "unpublish", "upload", "search")},
}
_SIGNING = {"login": "sign in", "signin": "sign in", "logout": "sign out", "signout": "sign out"}


def plain_words(rules: Sequence[WriteRule] | None, hosts: Sequence[str]) -> str:
    """Such as "may create issues on git.example; may send nothing else". None is an unguarded skill."""
    if rules is None:
        return "may send anything"
    allowed = dict.fromkeys(rule_words(rule, hosts) for rule in rules if not rule.block)
    return "; ".join([*allowed, "may send nothing else"]) if allowed else "may send nothing"


def rule_words(rule: WriteRule, hosts: Sequence[str]) -> str:
    """`hosts` are the skill's, and empty for `from-args`."""
    site = rule.host or ("its sites" if len(hosts) > 3 else " or ".join(hosts)) or "the site that it is given"
    if rule.method == WEBSOCKET:
        return f"may send anything over a WebSocket to {site}"
    if rule.block:
        return f"never sends {rule.method} to {rule.path} on {site}"
    fields = " and ".join(name if value is None else f"{name}={value}" for name, value in rule.fields)
    return f"may {_deed(rule)} on {site}" + (f" with {fields}" if fields else "")


def _deed(rule: WriteRule) -> str:
    if rule.operation:
        return "run GraphQL queries" if rule.operation == "query" else f"run the GraphQL {rule.operation}"
    segments = [segment for segment in rule.path.split("/") if segment]
    if rule.path == f"/{REST}":
        return f"{_BY_METHOD[rule.method]} anything" if rule.method in _BY_METHOD else "send anything"
    if REST in segments:
        return f"{_BY_METHOD.get(rule.method, 'send')} anything under {rule.path.removesuffix(REST)}"
    if rule.method in _BY_METHOD:
        ends_in_verb = segments and segments[-1].lower() in _BY_LAST_SEGMENT
        return f"{_BY_METHOD[rule.method]} {_noun(segments[:-1] if ends_in_verb else segments) or rule.path}"
    last = re.sub(r"[-_]|\.\w+$", "", segments[-1].lower()) if segments and rule.method == "POST" else ""
    if last in _SIGNING:
        return _SIGNING[last]
    if last in _BY_LAST_SEGMENT and (noun := _noun(segments[:-1])):
        return f"{_BY_LAST_SEGMENT[last]} {noun}"
    return f"send {'data' if rule.method == 'POST' else rule.method} to {rule.path}"


def _noun(segments: list[str]) -> str:
    """What a path such as /issues or /issues/* is about, if it says so."""
    named = segments[:-1] if segments[-1:] == [ONE_SEGMENT] else segments
    is_word = named and re.fullmatch(r"(?!api$)[A-Za-z][A-Za-z_-]{2,30}", named[-1])
    return named[-1] if is_word else ""
