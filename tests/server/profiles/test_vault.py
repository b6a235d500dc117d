"""Stored profiles and their leases, on SQLite and PostgreSQL alike."""

import asyncio
from contextlib import closing, contextmanager
from itertools import pairwise

import pytest
from sqlalchemy import event, select
from sqlalchemy.exc import OperationalError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.auth.cipher import Cipher
from skillcell_server.policy.sites import Sites
from skillcell_server.profiles import vault as vault_module
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.vault import ProfileVault, SavePutOff
from skillcell_server.store.database import Database
from skillcell_server.store.profiles import profile_sites
from skillcell_server.store.replicas import Replica
from tests.support.engine import until

SHOP = Sites.of(["shop.example.com"])


def jar(*cookies, origins=()):
    """Each cookie is "DOMAIN NAME=VALUE"."""
    parts = (cookie.replace("=", " ").split() for cookie in cookies)
    return ProfileState.of(
        [
            {"domain": domain, "name": name, "value": value, "path": "/", "expires": -1}
            for domain, name, value in parts
        ],
        [{"origin": origin, "localStorage": [{"name": "k", "value": "v"}]} for origin in origins],
    )


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with closing(Database.open(url, tmp_path)) as database:
        yield database


@pytest.fixture
def start(database):
    """Starts a server's vault, and gives it with its replica."""
    replicas = []

    def start(key=b"k" * 32):
        replicas.append(replica := Replica(database))
        replica.announce()
        return ProfileVault(database, Cipher(key), replica), replica

    yield start
    for replica in replicas:
        replica.leave()


async def everything(vault, slot="s"):
    opened = await vault.enter(slot, "reader", "test", Sites.anywhere(), lease=False)
    await vault.leave("reader")
    return opened.state


async def test_a_run_gets_only_its_sites_part_and_its_changes_merge(start):
    vault, _ = start()
    own = ["shop.example.com a=1", "eu.shop.example.com b=1", ".example.com c=1"]
    others = ["example.com d=1", "mail.example.com e=1", ".bank.example f=1"]
    await vault.add("s", jar(*own, *others, origins=["https://shop.example.com", "https://mail.example.com"]))
    before = (await vault.enter("s", "run", "skill", SHOP)).state
    assert before == jar(*own, origins=["https://shop.example.com"])

    await vault.add("s", jar(".example.com c=imported"))
    await vault.save("s", "run", before, jar("shop.example.com a=2", ".example.com c=stale"), overrule=False)
    assert await everything(vault) == jar(
        "shop.example.com a=2", ".example.com c=imported", *others, origins=["https://mail.example.com"]
    )
    assert await everything(vault, "another slot") == ProfileState()


async def test_it_is_sealed_and_a_lost_key_can_be_recovered_from(start, database):
    vault, _ = start()
    await vault.add("s", jar("shop.example.com sid=canary"))
    [sealed] = database.call_blocking(lambda db: db.scalars(select(profile_sites.c.sealed)).all())
    assert b"canary" not in sealed
    assert "canary" not in str(await vault.profiles())

    database.call_blocking(
        lambda db: db.execute(
            profile_sites.insert(), {"slot": "t", "domain": "example.com", "sealed": sealed}
        )
    )
    for reader, slot in ((vault, "t"), (start(b"x" * 32)[0], "s")):
        with pytest.raises(SkillcellError, match="master key does not open"):
            await reader.enter(slot, "run", "skill", SHOP)
        await reader.leave("run")
        assert [site.unreadable for site in await reader.clear(slot, "", confirm=True, forget_uses=True)] == [
            True
        ]
    assert await vault.profiles() == []


async def test_a_write_is_all_or_nothing(start, monkeypatch):
    vault, _ = start()
    monkeypatch.setattr(vault_module, "MAX_SITE_BYTES", 500)
    with pytest.raises(SkillcellError, match=r"z\.example stores"):
        await vault.add("s", jar("a.example n=v", "z.example n=" + "v" * 500))
    assert await everything(vault) == ProfileState()


async def test_of_simultaneous_users_one_holds_the_lease_and_logout_waits_for_all(start, database):
    one, _ = start()
    two = start()[0] if database.shared else one
    await one.add("s", jar("shop.example.com a=1", "bank.example b=1"))
    users = [(vault, f"run{number}") for number, vault in enumerate([one, two] * 4)]
    opened = await asyncio.gather(*(vault.enter("s", user, "skill", SHOP) for vault, user in users))
    assert len({each.holder.id for each in opened}) == 1
    assert all(each.state == jar("shop.example.com a=1") for each in opened)
    for vault, user in users:
        with pytest.raises(SkillcellError, match=user) as caught:
            await two.clear("s", "", confirm=True, forget_uses=False)
        assert caught.value.reason is Reason.IN_USE
        await vault.leave(user)
    for confirm in (False, True):
        [site] = await two.clear("s", "example.com", confirm=confirm, forget_uses=False)
        assert (site.domain, site.cookies) == ("example.com", 1)
    assert await everything(one) == jar("bank.example b=1")


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
async def test_a_lease_left_while_the_database_is_down_is_freed_for_the_others(start, database, postgres):
    (ours, _), (theirs, _) = start(), start()
    await ours.enter("s", "old", "skill", SHOP)
    postgres.stop()
    try:
        await ours.leave("old")
    finally:
        postgres.start()
    await database.catch_up()
    assert (await theirs.enter("s", "new", "skill", SHOP)).holder.id == "new"


@pytest.mark.parametrize("order", [1, -1])
async def test_a_session_that_throws_a_spent_token_away_does_not_undo_its_renewal(start, order):
    def held(token):
        entries = [{"name": "refresh", "value": token}]
        origin = {"origin": "https://shop.example.com", "localStorage": entries, "indexedDB": []}
        return ProfileState.of(jar(f"shop.example.com sid={token}").cookies, [origin])

    vault, _ = start()
    await vault.add("s", held("t0"))
    sessions = [("refused", ProfileState()), ("renewed", held("t1"))][::order]
    for user, _ in sessions:
        await vault.enter("s", user, "skill", SHOP)
    for user, after in sessions:
        await vault.save("s", user, held("t0"), after, overrule=False)
    assert await everything(vault) == held("t1")


@contextmanager
def refusing_writes(database):
    def before_write(_connection, _cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            raise OperationalError(statement, None, OSError("database or disk is full"))

    event.listen(database.engine, "before_cursor_execute", before_write)
    try:
        yield
    finally:
        event.remove(database.engine, "before_cursor_execute", before_write)


async def test_what_a_full_disk_refuses_is_saved_before_the_next_session_starts(start, database):
    vault, _ = start()
    states = [jar("shop.example.com sid=0"), jar("shop.example.com sid=1")]
    states.append(jar("shop.example.com sid=2", "shop.example.com new=1"))
    await vault.add("s", states[0])
    await vault.enter("s", "run", "skill", SHOP)
    with refusing_writes(database):
        for before, after in pairwise(states):
            with pytest.raises(SavePutOff, match=r"wait in memory.*disk is full"):
                await vault.save("s", "run", before, after, overrule=False)
        await vault.leave("run")
        with pytest.raises(SkillcellError, match="disk is full"):
            await vault.enter("s", "too early", "skill", SHOP)
    await database.catch_up()
    opened = await vault.enter("s", "next", "skill", SHOP)
    assert (opened.state, opened.holder.id) == (states[2], "next")


async def test_a_dead_holder_frees_the_slot_and_can_only_renew_what_is_still_stored(start):
    dead, replica = start()
    await dead.add("s", before := jar("shop.example.com sid=0", "bank.example sid=0"))
    await dead.enter("s", "old", "skill", SHOP)
    replica.leave()
    living, _ = start()

    async def is_free():
        return not (await living.profiles("s"))[0].users

    await until(is_free)
    await living.clear("s", "bank.example", confirm=True, forget_uses=False)
    assert (await living.enter("s", "new", "skill", SHOP)).holder.id == "new"
    with pytest.raises(SkillcellError, match="lease on slot s was lost"):
        after = jar("shop.example.com sid=1", "shop.example.com a=1", "bank.example sid=1")
        await dead.save("s", "old", before, after, overrule=False)
    assert await everything(living) == jar("shop.example.com sid=1")
