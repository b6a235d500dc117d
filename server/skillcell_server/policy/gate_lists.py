"""The gate's lists: those of gate_lists.toml, and what the operator adds."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

_LISTS = ("triggers", "card_fields", "sensitive_sites")


@cache
def built_in_lists() -> Mapping[str, Any]:
    return tomllib.loads((files(__package__) / "gate_lists.toml").read_text(encoding="utf-8"))


def lists_with(added: Mapping[str, object]) -> dict[str, list[str]]:
    lists = {key: list(built_in_lists()[key]) for key in _LISTS}
    for key, entries in added.items():
        if key not in lists:
            raise ValueError(f"there is no list {key!r}; the lists are {', '.join(_LISTS)}")
        if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
            raise ValueError(f"{key} must be a list of strings")
        lists[key] += entries
    return lists
