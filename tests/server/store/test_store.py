"""One suite for SQLite and PostgreSQL."""

import time
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from skillcell.errors import Reason, SkillcellError
from skillcell_server.auth.cipher import Cipher
from skillcell_server.auth.keyring import Keyring
from skillcell_server.auth.run_token import RunToken
from skillcell_server.store import approvals, browses, runs, trust
from skillcell_server.store.database import Database
from skillcell_server.store.history import History
from skillcell_server.store.migrate import HEAD, migrate
from skillcell_server.store.replicas import Replica
from skillcell_server.store.schema import all_tables


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def database(url, tmp_path):
    with closing(Database.open(url, tmp_path)) as database:
        yield database


@pytest.fixture
def call(database):
    return lambda query, *args, **named: database.call_blocking(lambda db: query(db, *args, **named))


def record(run_id, age=0, **fields):
    facts = {
        "skill": "s",
        "tier": 1,
        "digest": "d",
        "backend": "b",
        "subject": "a",
        "mode": "live",
        "replica": "r",
    }
    return runs.RunRecord(id=run_id, created_at=time.time() - age, **facts | fields)


def test_the_migrations_build_the_schema_that_the_code_expects(call):
    call(all_tables().drop_all)
    call(lambda db: db.execute(text("DELETE FROM alembic_version")))
    call(migrate)
    assert call(lambda db: compare_metadata(MigrationContext.configure(db), all_tables())) == []
    assert call(lambda db: MigrationContext.configure(db).get_current_heads()) == (HEAD,)


def test_a_newer_database_is_refused_and_left_alone(call, url, tmp_path):
    call(lambda db: db.execute(text("UPDATE alembic_version SET version_num = 'future'")))
    call(runs.add, record("kept"))
    with pytest.raises(SkillcellError, match="newer skillcell"):
        Database.open(url, tmp_path)
    assert call(runs.find, "kept")


def test_a_skills_text_is_stored_as_text(call):
    odd = "'); DROP TABLE runs; -- \0 \ud800 é"
    call(runs.add, record("one"))
    call(runs.finish, record("one", outcome="FAILED", message=odd), odd, b"\0png")
    call(runs.add_audit, [runs.AuditLine("one", 0, 1.0, odd, 200, "", 2.5)])
    stored = "'); DROP TABLE runs; -- \ufffd ? é"
    assert (
        call(runs.find, "one").message
        == call(runs.stderr_of, "one")
        == call(runs.audit_of, "one", 9)[0].line
        == stored
    )
    assert call(runs.screenshot_of, "one") == b"\0png"
    assert call(runs.find, "\0") is None


def test_retention_drops_the_oldest_runs_with_their_lines_but_no_live_run(call):
    for run_id, age, outcome in [
        ("a", 1, "FAILED"),
        ("b", 2, "FAILED"),
        ("c", 3, "FAILED"),
        ("live", 999, ""),
    ]:
        call(runs.add, record(run_id, age, outcome=outcome))
        call(runs.add_audit, [runs.AuditLine(run_id, 0, 0, "url", 200, "", 0)])
    call(runs.prune, keep=2, keep_for=500)
    assert [run.id for run in call(runs.newest, 9)] == ["a", "b", "live"]
    assert (len(call(runs.audit_of, "b", 9)), call(runs.audit_of, "c", 9)) == (1, [])
    call(runs.prune, keep=9, keep_for=0.5)
    assert [run.id for run in call(runs.newest, 9)] == ["live"]


def test_audit_lines_may_come_twice(call):
    first, second = (runs.AuditLine("one", position, 0, "url", 200, "", 0) for position in range(2))
    call(runs.add_audit, [first])
    call(runs.add_audit, [first, second])
    assert call(runs.audit_of, "one", 9) == [first, second]


async def test_an_ending_that_the_database_missed_is_stored_once_it_is_back(postgres, tmp_path):
    with closing(Database.open(postgres.new_database(), tmp_path)) as database:
        await database.call(lambda db: runs.add(db, record("one")))
        postgres.stop()
        try:
            with pytest.raises(SkillcellError, match="The database failed"):
                await database.tidy(lambda db: runs.remove(db, "one"))
            with pytest.raises(SkillcellError, match="The database failed"):
                await database.catch_up()
        finally:
            postgres.start()
        assert await database.call(lambda db: runs.find(db, "one"))
        await database.catch_up()
        assert await database.call(lambda db: runs.find(db, "one")) is None


async def test_a_run_whose_start_seemed_not_to_be_stored_leaves_no_row(database, call, monkeypatch):
    async def lose_the_answer(query):
        database.call_blocking(query)
        raise SkillcellError(Reason.STORE_UNAVAILABLE, "The connection broke")

    with monkeypatch.context() as patch:
        patch.setattr(database, "call", lose_the_answer)
        with pytest.raises(SkillcellError):
            await History(database).begin(record("one"))
    assert call(runs.find, "one")
    await database.catch_up()
    assert call(runs.find, "one") is None


def test_only_a_dead_servers_work_is_ended(database, call):
    dead, living = Replica(database), Replica(database)
    for replica in (dead, living):
        replica.announce()
        call(runs.add, record(replica.id, replica=replica.id))
        call(
            browses.add,
            browses.BrowseRecord(replica.id, "a", "default", [], "", False, False, replica.id, 0, 0),
        )
        call(
            approvals.add,
            approvals.Request(replica.id, "action", "pending", "", replica.id, *[""] * 7, [], "", 0, 0),
            b"",
        )
    dead.leave()
    while dead.id in call(living.alive):
        time.sleep(0.01)
    for clear in (runs.interrupt_orphans, browses.close_orphans, approvals.lapse_orphans):
        call(clear, living)
    living.leave()
    states = [
        (call(runs.find, r.id).outcome, call(browses.find, r.id).open, call(approvals.find, r.id).state)
        for r in (dead, living)
    ]
    assert states == [("INTERRUPTED", False, "lapsed"), ("", True, "pending")]


def test_an_approval_can_be_repeated_and_withdrawn(call):
    call(trust.approve, "sha256:1", "skill", "me")
    call(trust.approve, "sha256:1", "skill", "me")
    assert (call(trust.is_approved, "sha256:1"), call(trust.is_approved, "sha256:2")) == (True, False)
    call(trust.withdraw, "sha256:1")
    assert not call(trust.is_approved, "sha256:1")


async def test_signing_keys_open_only_with_their_master_key(database):
    first, second = Keyring(database, Cipher(b"a" * 32)), Keyring(database, Cipher(b"a" * 32))
    await first.load()
    await second.load()
    token = first.sign({"jti": "1", "sub": "me", "exp": time.time() + 60}, "here")
    assert (await second.verify(token, "here"))["sub"] == "me"
    with pytest.raises(SkillcellError, match="master key does not open"):
        await Keyring(database, Cipher(b"b" * 32)).load()


async def test_a_run_token_dies_by_revocation_or_by_age(database):
    keyring = Keyring(database, Cipher(b"a" * 32))
    await keyring.load()
    live, old = (RunToken(keyring, "s", "1", scopes=[], sites=[], lifetime=seconds) for seconds in (60, -32))
    assert (live.accepts(live.text), live.accepts(old.text), old.accepts(old.text)) == (True, False, False)
    live.revoke()
    assert not live.accepts(live.text)


def test_a_sealed_value_opens_only_under_its_own_label():
    cipher = Cipher(b"a" * 32)
    sealed = cipher.seal(b"cookie", "profile a")
    assert b"cookie" not in sealed
    assert cipher.open(sealed, "profile a") == b"cookie"
    with pytest.raises(SkillcellError):
        cipher.open(sealed, "profile b")


@pytest.mark.parametrize(
    "bad", ["nonsense", "mysql://u:hunter2@h/d", "sqlite://", "postgresql://u:hunter2@h:x/d"]
)
def test_a_bad_url_is_named_without_its_password(bad, tmp_path):
    with pytest.raises(SkillcellError) as caught:
        Database.open(bad, tmp_path)
    assert caught.value.reason is Reason.BAD_SETTING
    assert "hunter2" not in str(caught.value)
