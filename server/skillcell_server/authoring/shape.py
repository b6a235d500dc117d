"""What one output has lost against another. New content in the same shape loses nothing. Pure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from skillcell.v1.authoring_pb2 import Finding

_DEEPEST = 32
_MISSING = object()
_KINDS = {
    str: "text",
    bool: "true or false",
    int: "a number",
    float: "a number",
    list: "a list",
    dict: "an object",
}


def losses(before: Any, after: Any) -> Iterator[Finding]:
    return _losses("", [before], [after], _DEEPEST)


def _losses(path: str, before: Sequence[Any], after: Sequence[Any], depth: int) -> Iterator[Finding]:
    """`before` and `after` are all the values at one path, such as one field of every row."""
    had, has = [value for value in before if _filled(value)], [value for value in after if _filled(value)]
    # What most rows lacked before, such as a discount, may well be in none of them today.
    if not depth or not had or 2 * len(had) <= len(before):
        return
    kinds, new_kinds = ({_KINDS[type(value)] for value in values} for values in (had, has))
    if not has:
        yield _finding(path, _how_lost(had, after))
        return
    if not kinds & new_kinds:
        yield _finding(path, f"was {min(kinds)}, and is now {min(new_kinds)}")
        return
    rows, new_rows = ([row for v in values if isinstance(v, list) for row in v] for values in (had, has))
    if rows and new_rows:
        yield from _losses(f"{path}[]", rows, new_rows, depth - 1)
    objects, new_objects = ([v for v in values if isinstance(v, dict)] for values in (had, has))
    if objects and new_objects:
        yield from _lost_members(path, objects, new_objects, depth - 1)


def _lost_members(
    path: str, before: list[dict[str, Any]], after: list[dict[str, Any]], depth: int
) -> Iterator[Finding]:
    keys, new_keys = (Counter(key for each in side for key in each) for side in (before, after))
    prefix = f"{path}." if path else ""
    gone, came = keys.keys() - new_keys.keys(), new_keys.keys() - keys.keys()
    if gone and came:  # the keys are content, as in a price for each product
        old = [value for each in before for key, value in each.items() if key in gone]
        new = [value for each in after for key, value in each.items() if key in came]
        yield from _losses(f"{prefix}*", old, new, depth)
        keys = Counter({key: count for key, count in keys.items() if key not in gone})
    for key in (key for key, count in keys.items() if 2 * count > len(before)):
        old, new = ([each.get(key, _MISSING) for each in side] for side in (before, after))
        yield from _losses(prefix + key[:80], old, new, depth)


def _filled(value: Any) -> bool:
    return value is not _MISSING and value not in (None, "", [], {})


def _how_lost(had: Sequence[Any], after: Sequence[Any]) -> str:
    present = [value for value in after if value is not _MISSING]
    if not present:
        return "is gone"
    if present[0] is None:
        return "is now null" + (" in every row" if len(after) > 1 else "")
    if len(had) == 1 and isinstance(had[0], list):
        return f"is now empty; it had {len(had[0])}"
    return "is now empty" + (" in every row" if len(after) > 1 else "")


def _finding(path: str, problem: str) -> Finding:
    return Finding(where=path.encode(errors="replace").decode() or "the output", problem=problem)
