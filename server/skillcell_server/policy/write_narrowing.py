"""The narrowest rules that allow a write: for grants, for the line to add, and for skillify."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from urllib.parse import unquote

from skillcell.hosts import join_host
from skillcell.skills.writes import ONE_SEGMENT, WriteRule, parse_rule
from skillcell_server.policy.action_fields import (
    holds_verb,
    is_action_field,
    is_button,
    is_overridden,
    label_adds,
    may_say_action,
)
from skillcell_server.policy.sign_in import is_sign_in_url
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write import Write
from skillcell_server.policy.write_rules import allows, blocks, has_field, is_plain_segment

_GENERATED = re.compile(
    r"\d+(,\d+)*(\.\w+)?|[A-Za-z]+[-_]\d{2,}|\d+-[\w-]+"
    r"|(?=.*\d)[0-9a-fA-F-]{7,}(\.\w+)?|[0-9a-fA-F-]{16,}|(?=(.*\d){2})(?=.*[A-Z])[\w-]{8,}"
    r"|(?=(.*\d){3})[\w.=~:-]{12,}|(?=(.*[a-z][A-Z]){5})[\w.=~-]{20,}"
)
_NUMBERED = re.compile(r"(?![vV]\d)[A-Za-z]+(\d+)")  # a record's number after a word, as in issue12
_WORDS = re.compile(r"[^\W\d][\w./:$ -]{0,63}|/[\w./-]{1,63}|\d{0,3}")
_GRAPHQL_SOURCE = re.compile(r"\s*+(#.*+\s++)*+((query|mutation|subscription|fragment)\b[^{]*)?\{")
_SELECTION = re.compile(r"selected|checked", re.IGNORECASE)
_PASSWORD = re.compile(r"\D{0,40}(password|passwd|senha)\]?|(\D{0,40}[\W_])?(pass|pwd?)\]?", re.IGNORECASE)
_MAX_FIELDS = 8


def narrowest_rules(
    writes: Iterable[Write],
    hosts: Sites | None = None,
    *,
    arguments: Collection[str] = (),
    private: Collection[str] = (),
) -> tuple[WriteRule, ...]:
    """Rules that allow these writes. A write that no narrow rule can allow adds none.

    A rule names its host, unless that is the only one of `hosts`. `*` stands for generated ids, for the
    values in `arguments`, and for those in `private`: secrets, and text that was typed.
    """
    rules = (rule for write in writes for rule in _rules_for(write, hosts, arguments, private))
    return tuple(dict.fromkeys(rules))


def block_rule(
    write: Write, hosts: Sites | None = None, *, private: Collection[str] = ()
) -> WriteRule | None:
    """A rule that blocks the write's endpoint. For GraphQL, it blocks only that operation."""
    rule = replace(_endpoint(write, hosts, (), private), block=True)
    if len(write.operations) == 1:
        rule = replace(rule, operation=min(write.operations))
    return rule if _is_line(rule) and blocks([rule], write, hosts or Sites(())) else None


def _rules_for(
    write: Write, hosts: Sites | None, arguments: Collection[str], private: Collection[str]
) -> list[WriteRule]:
    endpoint = _endpoint(write, hosts, arguments, private)
    if write.operations:
        rules = [replace(endpoint, operation=operation) for operation in sorted(write.operations)]
    elif _looks_like_graphql(write):
        return []  # the bare endpoint would allow every mutation
    else:
        fields = _action_fields(write, [*arguments, *private]) or _password_field(write)
        rules = [replace(endpoint, fields=fields)]
    return rules if all(map(_is_line, rules)) and allows(rules, write, hosts or Sites(())) else []


def _is_line(rule: WriteRule) -> bool:
    try:
        return parse_rule(str(rule)) == rule
    except ValueError:
        return False


def _endpoint(
    write: Write, hosts: Sites | None, arguments: Collection[str], private: Collection[str]
) -> WriteRule:
    name, port = write.target or ("", 0)
    usual_port = 443 if write.url.lower().startswith("https:") else 80
    implied = hosts is not None and len(hosts.hosts) == 1 and hosts.covers(write.url)
    decoded = [unquote(segment) for segment in write.segments]
    hidden, given = _places(decoded, private), _places(decoded, arguments)
    numbered = ((index, _NUMBERED.fullmatch(segment)) for index, segment in enumerate(decoded))
    given |= {
        index
        for index, found in numbered
        if found and found[1] in arguments and (len(found[1]) > 1 or not any(decoded[index + 1 :]))
    }
    path = []
    for index, segment in enumerate(write.segments):
        varies = index in given or len(segment) > 200 or _GENERATED.fullmatch(decoded[index])
        path.append(ONE_SEGMENT if index in hidden or (varies and is_plain_segment(segment)) else segment)
    host = "" if implied else join_host(name, None if port == usual_port else port)
    return WriteRule(write.method, host, "/" + "/".join(path))


def _places(segments: list[str], values: Collection[str]) -> set[int]:
    """The segments in which a value stands: whole, as a slug, or across several, as `owner/name`."""
    places = {index for index, segment in enumerate(segments) if _holds(segment, values)}
    for parts in (value.strip("/").split("/") for value in values if "/" in value.strip("/")):
        for start in range(len(segments)):
            if segments[start : start + len(parts)] == parts:
                places.update(range(start, start + len(parts)))
    return places


def _holds(text: str, values: Collection[str]) -> bool:
    slug = _slug(text)
    return any(
        value == text
        or (len(value) >= 8 and value in text)
        or (_slug(value).strip() and _slug(value) in slug)
        for value in values
        if value
    )


def _slug(text: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "


def _action_fields(write: Write, variable: Collection[str]) -> tuple[tuple[str, str | None], ...]:
    fields: dict[str, str | None] = {}
    times = Counter(field.name for field in write.fields)
    for field in filter(may_say_action, write.fields):
        name, value = field.name, field.value
        if _SELECTION.search(name) and (_GENERATED.fullmatch(value) or times[name] > 1):
            continue  # the ticked rows of a bulk action, as in `selected_action=7&selected_action=9`
        if is_overridden(field, write):
            continue
        if is_action_field(field):
            is_constant = _WORDS.fullmatch(value) and (value.isdigit() or not _GENERATED.fullmatch(value))
            is_typed = value in variable or _holds(value, [text for text in variable if len(text) >= 8])
            fields[name] = value if is_constant and not is_typed else None
        elif is_button(field) and has_field(write, name, None):
            is_telling = value in ("true", "false", "0", "1") or (
                label_adds(field) and len(value) <= 64 and not _holds(value, variable)
            )
            fields[name] = value if is_telling and has_field(write, name, value) else None
        elif holds_verb(field) and value not in variable and has_field(write, name, value):
            fields[name] = value
    valued_first = sorted(fields.items(), key=lambda pair: pair[1] is None)
    return tuple(sorted(valued_first[:_MAX_FIELDS]))


def _password_field(write: Write) -> tuple[tuple[str, None], ...]:
    """A sign-in may go to the address that takes all of a site's forms. The bare path would allow each."""
    names = (one.name for one in write.body.fields if one.value and _PASSWORD.fullmatch(one.name))
    return () if is_sign_in_url(write.url) else tuple((name, None) for name in sorted(names)[:1])


def _looks_like_graphql(write: Write) -> bool:
    return "graphql" in write.body.media_type or any(
        (field.name == "query" and field.place != "nested" and _GRAPHQL_SOURCE.match(field.value[:500]))
        or (field.name == "extensions" and "persistedQuery" in field.value)
        or field.name in ("operationName", "doc_id", "documentId", "queryId")
        or (field.name == "operations" and '"query"' in field.value)
        for field in write.fields + write.body.alternatives
    )
