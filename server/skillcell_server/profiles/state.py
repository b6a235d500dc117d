"""Cookies and site storage as plain data, and which part of them belongs to which site."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from skillcell.hosts import split_host
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.sites import Sites

Item = dict[str, Any]  # A cookie or an origin's storage, in the shape of Playwright's storage state.
SESSION = -1
CROSS_SITE_ANCESTOR = "_crHasCrossSiteAncestor"  # Playwright takes its absence for true.
TAB_STORE = "sessionStorage"  # Ours: it is there only when it holds something.
STORES = ("localStorage", "indexedDB")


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
            if any(map(item.get, STORES))
        }
        for origin, entries in by_origin.items():
            origins.setdefault(origin, empty_origin(origin))[TAB_STORE] = entries
        return ProfileState.of(self.cookies, origins.values())

    def unexpired(self, now: float) -> "ProfileState":
        return self.only(lambda key: not 0 <= self.items[key].get("expires", SESSION) <= now)

    def by_domain(self) -> dict[str, "ProfileState"]:
        grouped: dict[str, dict[StateKey, Item]] = defaultdict(dict)
        for key, item in self.items.items():
            grouped[key.domain][key] = item
        return {domain: ProfileState(items) for domain, items in sorted(grouped.items())}


def empty_origin(origin: str) -> Item:
    return {"origin": origin, **{store: [] for store in STORES}}
