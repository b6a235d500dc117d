"""Cookies and site storage as plain data: which part is whose, and how changes merge."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

from skillcell.hosts import split_host
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.sites import Sites

Item = dict[str, Any]  # A cookie or an origin's storage, in the shape of Playwright's storage state.
K = TypeVar("K")
SESSION = -1
CROSS_SITE_ANCESTOR = "_crHasCrossSiteAncestor"  # Playwright takes its absence for true.
TAB_STORE = "sessionStorage"  # Ours: it is there only when it holds something.
_STORES = ("localStorage", "indexedDB")
_CREDENTIAL_NAME = re.compile(
    r"(?i)tok|auth|sess|jwt|refresh|access|credential|(?<![a-z])(s?sid|[ar]t)(?![a-z])"
)
_OPAQUE_VALUE = re.compile(r"[A-Za-z0-9_+=-]{16}")


class StateKey(NamedTuple):
    is_cookie: bool
    place: str  # A cookie's domain, with a leading dot if subdomains get it too; or an origin.
    path: str = ""
    name: str = ""
    partition: str = ""  # The top-level site, marked if the cookie is for that site's own frames.

    @property
    def domain(self) -> str:
        return registrable_domain(self.place.removeprefix("."))

    def belongs_to(self, sites: Sites) -> bool:
        """Whether a page of these sites would be given it."""
        if not self.is_cookie:
            return sites.covers(self.place)
        if sites.covers_name(self.place.removeprefix(".").strip("[]")):
            return True
        return self.place.startswith(".") and any(
            split_host(host)[0].endswith(self.place) for host in sites.hosts
        )


ValueKey = tuple[StateKey, str, str]  # A cookie; or an origin, one of its stores, and a name in that.


def cookie_key(cookie: Mapping[str, Any]) -> StateKey:
    partition = cookie.get("partitionKey") or ""
    if partition and cookie.get(CROSS_SITE_ANCESTOR) is False:
        partition += " same-site"
    return StateKey(True, cookie["domain"], cookie["path"], cookie["name"], partition)


@dataclass(frozen=True)
class ProfileState:
    items: Mapping[StateKey, Item] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, cookies: Iterable[Mapping[str, Any]], origins: Iterable[Mapping[str, Any]] = ()) -> Self:
        items = {cookie_key(cookie): dict(cookie) for cookie in cookies}
        return cls(items | {StateKey(False, origin["origin"]): dict(origin) for origin in origins})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls.of(**json.loads(data))

    def to_bytes(self) -> bytes:
        return json.dumps({"cookies": self.cookies, "origins": self.origins}).encode()

    @property
    def cookies(self) -> list[Item]:
        return [item for key, item in self.items.items() if key.is_cookie]

    @property
    def origins(self) -> list[Item]:
        return [item for key, item in self.items.items() if not key.is_cookie]

    def only(self, wanted: Callable[[StateKey], bool]) -> "ProfileState":
        return ProfileState({key: item for key, item in self.items.items() if wanted(key)})

    def part_for(self, sites: Sites) -> "ProfileState":
        return self.only(lambda key: key.belongs_to(sites))

    def with_tab_storage(self, by_origin: Mapping[str, list[Item]]) -> "ProfileState":
        """In place of the sessionStorage that it has."""
        origins = {
            item["origin"]: {name: part for name, part in item.items() if name != TAB_STORE}
            for item in self.origins
            if any(map(item.get, _STORES))
        }
        for origin, entries in by_origin.items():
            origins.setdefault(origin, _empty_origin(origin))[TAB_STORE] = entries
        return ProfileState.of(self.cookies, origins.values())

    def unexpired(self, now: float) -> "ProfileState":
        return self.only(lambda key: not 0 <= self.items[key].get("expires", SESSION) <= now)

    def by_domain(self) -> dict[str, "ProfileState"]:
        grouped: dict[str, dict[StateKey, Item]] = defaultdict(dict)
        for key, item in self.items.items():
            grouped[key.domain][key] = item
        return {domain: ProfileState(items) for domain, items in sorted(grouped.items())}

    def merged(self, before: "ProfileState", after: "ProfileState", *, overrule: bool) -> "ProfileState":
        """With what changed from `before` to `after`.

        A value that somebody else has changed meanwhile stays theirs, unless `overrule`.
        """
        items = _merged(self.items, before.items, after.items, overrule=overrule)
        both_changed = {
            key
            for key in self.items.keys() & after.items.keys()
            if not key.is_cookie and before.items.get(key) not in (self.items[key], after.items[key])
        }
        ours, old, new = (each.only(both_changed.__contains__)._values() for each in (self, before, after))
        return ProfileState(items | dict(_of_values(_merged(ours, old, new, overrule=overrule)).items))

    def with_dropped_renewed(self, before: "ProfileState", after: "ProfileState") -> "ProfileState":
        """With each credential that it has dropped or emptied, and that `after` has replaced since `before`.

        Of two sessions that start with one token, the one that the site refuses often throws it away.
        """
        values, old = self._values(), before._values()
        renewed = {
            key: item
            for key, item in before.with_credentials_of(after)._values().items()
            if item != old[key] and (key not in values or values[key].get("value") == "")
        }
        return _of_values(values | renewed) if renewed else self

    def renewed_by(self, after: "ProfileState") -> "ProfileState":
        """With all that `after` has replaced or added. What it has dropped or emptied stays."""
        kept = {key: item for key, item in after._values().items() if item.get("value") != ""}
        return _of_values(self._values() | kept)

    def with_credentials_of(self, after: "ProfileState") -> "ProfileState":
        """With those of its own values that `after` has replaced, and that may be part of a sign-in."""
        values = self._values()
        for key, item in self.renewed_by(after)._values().items():
            if key in values and may_be_credential(item):
                values[key] = item
        return _of_values(values)

    def _values(self) -> dict[ValueKey, Item]:
        values: dict[ValueKey, Item] = {}
        for key, item in self.items.items():
            if key.is_cookie:
                values[key, "", ""] = item
            for store in () if key.is_cookie else (*_STORES, TAB_STORE):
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
            items.setdefault(key, _empty_origin(key.place)).setdefault(store, []).append(value)
    return ProfileState(items)


def _empty_origin(origin: str) -> Item:
    return {"origin": origin, **{store: [] for store in _STORES}}


def may_be_credential(item: Item) -> bool:
    if item.get("httpOnly") or "stores" in item:  # A database is kept whole or not at all.
        return True
    return bool(_CREDENTIAL_NAME.search(item["name"]) or _OPAQUE_VALUE.search(item["value"]))
