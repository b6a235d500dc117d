"""Joins what a session changed in a profile with what others have changed meanwhile."""

import re
from collections.abc import Mapping
from typing import TypeVar

from skillcell_server.profiles.state import STORES, TAB_STORE, Item, ProfileState, StateKey, empty_origin

_CREDENTIAL_NAME = re.compile(
    r"(?i)tok|auth|sess|jwt|refresh|access|credential|(?<![a-z])(s?sid|[ar]t)(?![a-z])"
)
_OPAQUE_VALUE = re.compile(r"[A-Za-z0-9_+=-]{16}")
K = TypeVar("K")
ValueKey = tuple[StateKey, str, str]  # A cookie; or an origin, one of its stores, and a name in that.


def merged(state: ProfileState, before: ProfileState, after: ProfileState, *, overrule: bool) -> ProfileState:
    """`state`, with what changed from `before` to `after`.

    A value that somebody else has changed meanwhile stays theirs, unless `overrule`.
    """
    items = _merged(state.items, before.items, after.items, overrule=overrule)
    both_changed = {
        key
        for key in state.items.keys() & after.items.keys()
        if not key.is_cookie and before.items.get(key) not in (state.items[key], after.items[key])
    }
    ours, old, new = (_values(each.only(both_changed.__contains__)) for each in (state, before, after))
    return ProfileState(items | dict(_of_values(_merged(ours, old, new, overrule=overrule)).items))


def with_dropped_renewed(state: ProfileState, before: ProfileState, after: ProfileState) -> ProfileState:
    """`state`, with each credential that it dropped or emptied and `after` has replaced since `before`.

    Of two sessions that start with one token, the one that the site refuses often throws it away.
    """
    values, old = _values(state), _values(before)
    renewed = {
        key: item
        for key, item in _values(with_credentials_of(before, after)).items()
        if item != old[key] and (key not in values or values[key].get("value") == "")
    }
    return _of_values(values | renewed) if renewed else state


def renewed_by(state: ProfileState, after: ProfileState) -> ProfileState:
    """`state`, with all that `after` has replaced or added. What it has dropped or emptied stays."""
    kept = {key: item for key, item in _values(after).items() if item.get("value") != ""}
    return _of_values(_values(state) | kept)


def with_credentials_of(state: ProfileState, after: ProfileState) -> ProfileState:
    """`state`, with those of its own values that `after` has replaced, and that may be part of a sign-in."""
    values = _values(state)
    for key, item in _values(renewed_by(state, after)).items():
        if key in values and may_be_credential(item):
            values[key] = item
    return _of_values(values)


def _values(state: ProfileState) -> dict[ValueKey, Item]:
    values: dict[ValueKey, Item] = {}
    for key, item in state.items.items():
        if key.is_cookie:
            values[key, "", ""] = item
        for store in () if key.is_cookie else (*STORES, TAB_STORE):
            values |= {(key, store, each["name"]): each for each in item.get(store) or ()}
    return values


def _merged(
    stored: Mapping[K, Item], before: Mapping[K, Item], after: Mapping[K, Item], *, overrule: bool
) -> dict[K, Item]:
    items = dict(stored)
    for key in dict.fromkeys([*before, *after]):
        old, new = before.get(key), after.get(key)
        if old == new or (items.get(key) != old and not overrule):
            continue
        if new is None:
            items.pop(key, None)
        else:
            items[key] = new
    return items


def _of_values(values: Mapping[ValueKey, Item]) -> ProfileState:
    items: dict[StateKey, Item] = {}
    for (key, store, _), value in values.items():
        if key.is_cookie:
            items[key] = value
        else:
            items.setdefault(key, empty_origin(key.place)).setdefault(store, []).append(value)
    return ProfileState(items)


def may_be_credential(item: Item) -> bool:
    if item.get("httpOnly") or "stores" in item:  # A database is kept whole or not at all.
        return True
    return bool(_CREDENTIAL_NAME.search(item["name"]) or _OPAQUE_VALUE.search(item["value"]))
