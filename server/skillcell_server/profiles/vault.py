"""Where profiles rest: sealed by site in the database, with a lease on each slot."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.profile_pb2 import Profile, ProfileSite, ProfileUser
from skillcell_server.auth.cipher import Cipher
from skillcell_server.base.convert import timestamp
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.sites import Sites
from skillcell_server.profiles.merging import merged, with_credentials_of, with_dropped_renewed
from skillcell_server.profiles.state import ProfileState
from skillcell_server.store import profiles as stored
from skillcell_server.store.database import Database
from skillcell_server.store.profiles import Use, User
from skillcell_server.store.replicas import Replica

MAX_SITE_BYTES = 32 * 2**20
_MOST_USES = 1000

_log = logging.getLogger(__name__)


class SavePutOff(SkillcellError):
    """The database did not take a change, which waits in memory for `catch_up`."""


@dataclass(frozen=True)
class Opened:
    state: ProfileState
    holder: User | None  # Who has the lease; None when nobody wanted it.


class ProfileVault:
    def __init__(self, database: Database, cipher: Cipher, replica: Replica) -> None:
        self._database, self._cipher, self._replica = database, cipher, replica
        # A row of ours that is not here is dead too, though the database was down when it left.
        self._present: set[str] = set()
        # Writes that the database has refused, by user. Nobody enters while there are any, so they stay few.
        self._unsaved: deque[tuple[str, Callable[[Connection], object]]] = deque()
        self._catching_up = asyncio.Lock()

    async def enter(self, slot: str, user_id: str, name: str, sites: Sites, *, lease: bool = True) -> Opened:
        """Count as using the slot until `leave`, which must follow even if this fails."""

        def enter(db: Connection) -> Opened:
            stored.lock_slot(db, slot)
            holder = next((user for user in self._living(db, slot) if user.holds_lease), None)
            me = User(user_id, slot, name, self._replica.id, lease and holder is None, time.time())
            stored.add_user(db, me)
            return Opened(self._part(db, slot, sites), me if me.holds_lease else holder)

        await self.catch_up()
        self._present.add(user_id)
        return await self._database.call(enter)

    async def read(self, slot: str, sites: Sites) -> ProfileState:
        await self.catch_up()
        return await self._database.call(lambda db: self._part(db, slot, sites))

    async def leave(self, user_id: str) -> None:
        def leave(db: Connection) -> None:
            stored.remove_users(db, [user_id])
            self._present.discard(user_id)

        if any(owner == user_id for owner, _ in self._unsaved):
            self._unsaved.append((user_id, leave))  # Until then, no replica can sign the slot out.
            return
        self._present.discard(user_id)
        with suppress(SkillcellError):
            await self._database.tidy(leave)

    async def save(
        self, slot: str, user_id: str, before: ProfileState, after: ProfileState, *, overrule: bool
    ) -> None:
        def save(db: Connection) -> bool:
            stored.lock_slot(db, slot)
            if any(user.id == user_id for user in stored.users(db, slot)):
                self._merge(db, slot, before, after, overrule=overrule, revive=True)
                return True
            # Another replica took us for dead, so the slot may since have been signed out.
            self._merge(db, slot, before, with_credentials_of(before, after), overrule=False)
            return False

        if before == after:
            return
        try:
            await self.catch_up()
            was_present = await self._database.call(save)
        except SkillcellError as error:
            if not _may_pass(error):
                raise
            self._unsaved.append((user_id, save))
            message = f"Slot {slot}'s changes wait in memory until they can be saved. {error.message}"
            hint = "Free some disk space or bring the database back. A restart before then loses them"
            raise SavePutOff(error.reason, message, hint) from error
        if not was_present:
            message = f"The lease on slot {slot} was lost, so only replaced tokens are kept"
            raise SkillcellError(Reason.STORE_UNAVAILABLE, message)

    async def catch_up(self) -> None:
        """Makes the writes that were put off, in their order. It raises while the database still fails."""
        async with self._catching_up:
            while self._unsaved:
                try:
                    await self._database.call(self._unsaved[0][1])
                except SkillcellError as error:
                    if _may_pass(error):
                        raise
                    _log.warning("A profile's changes could not be saved: %s", error.message)
                self._unsaved.popleft()

    async def add(self, slot: str, state: ProfileState) -> None:
        def add(db: Connection) -> None:
            stored.lock_slot(db, slot)
            self._merge(db, slot, ProfileState(), state, overrule=True)
            for domain in state.by_domain():
                stored.note_use(db, slot, domain, "import", "")

        await self.catch_up()
        await self._database.call(add)

    async def note_uses(self, slot: str, domains: Iterable[str], name: str, user_id: str) -> None:
        def note(db: Connection) -> None:
            stored.lock_slot(db, slot)
            for domain in domains:
                stored.note_use(db, slot, domain, name, user_id)

        await self._database.call(note)

    async def uses(self, slot: str = "") -> list[Use]:
        return await self._database.call(lambda db: stored.uses(db, slot, _MOST_USES))

    async def profiles(self, slot: str = "") -> list[Profile]:
        """An empty slot means all."""

        def profile(db: Connection, name: str) -> Profile:
            users = [
                ProfileUser(
                    id=user.id, name=user.name, holds_lease=user.holds_lease, since=timestamp(user.since)
                )
                for user in self._living(db, name)
            ]
            return Profile(slot=name, sites=self._summaries(db, name, lambda _: True), users=users)

        found = await self._database.call(
            lambda db: [profile(db, name) for name in ([slot] if slot else stored.slots(db))]
        )
        return [each for each in found if each.sites or each.users]

    async def clear(self, slot: str, domain: str, *, confirm: bool, forget_uses: bool) -> list[ProfileSite]:
        """What goes. An empty domain means all. It needs no key, so a lost key can be recovered from."""

        def chosen(each: str) -> bool:
            return domain in ("", each)

        def clear(db: Connection) -> list[ProfileSite]:
            stored.lock_slot(db, slot)
            if users := self._living(db, slot):
                raise SkillcellError(
                    Reason.IN_USE,
                    f"Slot {slot} is in use by {', '.join(f'{user.name} ({user.id})' for user in users)}",
                    "wait for it to end, or end it with `skillcell cancel` or `skillcell browse close`",
                )
            going = self._summaries(db, slot, chosen)
            if confirm:
                for each in filter(chosen, stored.domains(db, slot)):
                    stored.write_site(db, slot, each, None)
                if forget_uses:
                    stored.forget_uses(db, slot, chosen)
            return going

        await self.catch_up()
        return await self._database.call(clear)

    def _living(self, db: Connection, slot: str) -> list[User]:
        users = stored.users(db, slot)
        replicas = self._replica.alive(db) if users else {}
        dead = {
            user.id
            for user in users
            if user.replica not in replicas
            or (user.replica == self._replica.id and user.id not in self._present)
        }
        stored.remove_users(db, dead)
        return [user for user in users if user.id not in dead]

    def _part(self, db: Connection, slot: str, sites: Sites) -> ProfileState:
        own = {registrable_domain(host) for host in sites.hosts}
        wanted = [each for each in stored.domains(db, slot) if each in own or sites.covers_name(each)]
        items = {key: item for each in wanted for key, item in self._read(db, slot, each).items.items()}
        return ProfileState(items).part_for(sites)

    def _read(self, db: Connection, slot: str, domain: str) -> ProfileState:
        sealed = stored.read_site(db, slot, domain)
        if sealed is None:
            return ProfileState()
        return ProfileState.from_bytes(self._cipher.open(sealed, _label(slot, domain))).unexpired(time.time())

    def _merge(
        self,
        db: Connection,
        slot: str,
        before: ProfileState,
        after: ProfileState,
        *,
        overrule: bool,
        revive: bool = False,
    ) -> None:
        olds, news = before.by_domain(), after.by_domain()
        for domain in olds | news:
            old, new = olds.get(domain, ProfileState()), news.get(domain, ProfileState())
            if old == new:
                continue
            joined = merged(self._read(db, slot, domain), old, new, overrule=overrule)
            if revive:
                joined = with_dropped_renewed(joined, old, new)
            if len(data := joined.to_bytes()) > MAX_SITE_BYTES:
                raise SkillcellError(
                    Reason.TOO_LARGE,
                    f"{domain} stores {len(data):,} bytes, and a profile keeps {MAX_SITE_BYTES:,} for a site",
                )
            sealed = self._cipher.seal(data, _label(slot, domain)) if joined.items else None
            stored.write_site(db, slot, domain, sealed)

    def _summaries(self, db: Connection, slot: str, chosen: Callable[[str], bool]) -> list[ProfileSite]:
        last_use = {use.domain: use.last_used_at for use in reversed(stored.uses(db, slot))}
        found = []
        for domain in filter(chosen, stored.domains(db, slot)):
            try:
                site = summary(domain, self._read(db, slot, domain))
            except SkillcellError:
                site = ProfileSite(domain=domain, unreadable=True)
            if domain in last_use:
                site.last_used_at.CopyFrom(timestamp(last_use[domain]))
            found.append(site)
        return found


def _may_pass(error: SkillcellError) -> bool:
    return isinstance(error.__cause__, DBAPIError)


def summary(domain: str, state: ProfileState) -> ProfileSite:
    expiries = [cookie["expires"] for cookie in state.cookies if cookie["expires"] >= 0]
    return ProfileSite(
        domain=domain,
        cookies=len(state.cookies),
        session_cookies=len(state.cookies) - len(expiries),
        storage_origins=len(state.origins),
        first_expiry=timestamp(min(expiries)) if expiries else None,
        last_expiry=timestamp(max(expiries)) if expiries else None,
    )


def summaries(state: ProfileState) -> list[ProfileSite]:
    return [summary(domain, part) for domain, part in state.by_domain().items()]


def _label(slot: str, domain: str) -> str:
    return f"profile of slot {slot!r} for {domain}"
