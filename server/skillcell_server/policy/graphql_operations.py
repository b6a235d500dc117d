"""What a GraphQL request would run."""

import re
from collections.abc import Sequence

from skillcell_server.policy.write_fields import JsonObject, WriteBody, WriteField

_MAX_CHARACTERS = 200_000  # of all the documents of a batch
_MAX_TOKENS = 20_000
_MAX_BATCH = 50
_MEMBERS = frozenset({"query", "operationName", "variables", "extensions"})
_CSRF = re.compile(r"\w*(csrf|xsrf|authenticity)\w*", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"(?!\[?\s*\{).*", re.DOTALL)  # and not the start of JSON, read as a form
_NAMES_AN_OPERATION = re.compile(r"query|mutation|operation|extensions|doc|hash|persist|^\W*id\W*$", re.I)


def operations(body: WriteBody, data: bytes, in_url: Sequence[WriteField]) -> frozenset[str]:
    """Each is "query" or "mutation FIELD". Empty if this is no GraphQL, or if there is any doubt."""
    requests = _requests(body, data)
    if len(requests) > _MAX_BATCH or sum(len(str(dict(r).get("query"))) for r in requests) > _MAX_CHARACTERS:
        return frozenset()
    # In a batch, the alternatives hold the batch's own members.
    beside = [*in_url, *(field for field in body.alternatives if field.place == "form" or not body.json)]
    found: set[str] = set()
    for pairs in requests:
        members = dict(pairs)
        source, name = members.get("query"), members.get("operationName") or None
        if len(members) < len(pairs) or not isinstance(source, str) or not isinstance(name, str | None):
            return frozenset()
        if any(key not in _MEMBERS and not _CSRF.fullmatch(key) for key in members):
            return frozenset()
        if re.search(r"persist|hash|\\u", str(members.get("extensions")), re.IGNORECASE):
            return frozenset()  # the server may run a stored document instead
        others = (field for field in beside if (field.name, field.value) != ("operationName", name))
        if any(
            _NAMES_AN_OPERATION.search(field.name) and _PLAIN_NAME.fullmatch(field.name) for field in others
        ):
            return frozenset()
        if not (run := _run_by(source, name)):
            return frozenset()
        found |= run
    return frozenset(found)


def _requests(body: WriteBody, data: bytes) -> list[Sequence[tuple[str, object]]]:
    if body.media_type == "application/graphql":
        return [[("query", data.decode(errors="replace"))]]
    if body.json is None:
        return [[(field.name, field.value if field.place == "form" else None) for field in body.fields]]
    batch = body.json if type(body.json) is list else [body.json]
    return [item if isinstance(item, JsonObject) else [] for item in batch]


def _run_by(source: str, name: str | None) -> set[str]:
    # Parsers differ on what ends a comment.
    if "{" not in source or ("#" in source and re.search(r"\r(?!\n)|[\0\v\f\x85\u2028\u2029]", source)):
        return set()
    import graphql  # Slow to import, and seldom needed.

    try:
        definitions = graphql.parse(source, no_location=True, max_tokens=_MAX_TOKENS).definitions
    except (graphql.GraphQLError, RecursionError):
        return set()
    fragments = {d.name.value: d for d in definitions if isinstance(d, graphql.FragmentDefinitionNode)}
    named = {
        d.name.value if d.name else None: d
        for d in definitions
        if isinstance(d, graphql.OperationDefinitionNode)
    }
    if len(fragments) + len(named) < len(definitions):
        return set()  # a name is used twice, or it defines types
    operation = next(iter(named.values())) if name is None and len(named) == 1 else named.get(name or "")
    if operation is None or operation.operation is graphql.OperationType.SUBSCRIPTION:
        return set()
    if operation.operation is graphql.OperationType.QUERY:
        return {"query"}
    fields, spread, pending = set(), set(), list(operation.selection_set.selections or ())
    while pending:
        selection = pending.pop()
        if isinstance(selection, graphql.FieldNode):
            fields.add(selection.name.value)
        elif isinstance(selection, graphql.InlineFragmentNode):
            pending += selection.selection_set.selections or ()
        elif not isinstance(selection, graphql.FragmentSpreadNode) or selection.name.value not in fragments:
            return set()
        elif selection.name.value not in spread:
            spread.add(selection.name.value)
            pending += fragments[selection.name.value].selection_set.selections or ()
    return {f"mutation {field}" for field in fields - {"__typename"}}
