"""Questions about held writes, and the log of writes, against a real database."""

import asyncio
import json
from contextlib import closing, nullcontext
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED
from skillcell_server.approvals import write_details as details
from skillcell_server.approvals import write_log
from skillcell_server.approvals.inbox import Inbox
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.auth.cipher import Cipher
from skillcell_server.policy.caller import Caller, Role
from skillcell_server.policy.consent import Decision, HeldWrite
from skillcell_server.policy.requester import Requester
from skillcell_server.secrets.redaction import Redactor
from skillcell_server.store import approvals, browses, runs, writes
from skillcell_server.store.database import Database
from skillcell_server.store.history import History

OPERATOR = Caller("id", "operator", Role.OPERATOR, 0)
FORM = "application/x-www-form-urlencoded"
SECRET = "hunter2-hunter2"
REDACT = Redactor([SECRET]).text


def held(body=b"", content_type=FORM, url="https://a.test/app", rules=("POST a.test/app",), **more):
    more = {"block_rule": "block POST a.test/app"} | more
    return HeldWrite("POST", url, body, content_type, rules, "https://a.test/page", **more)


def shown(write):
    return [(field.name, field.value) for field in details.write_details(write, REDACT).fields]


async def picture():
    return b"pixels-of-typed-text"


@pytest.fixture
def store(tmp_path):
    """Two replicas on one database: one asks, and the other takes the answers."""
    with closing(Database.open(None, tmp_path)) as database:
        database.shared = True
        asking, answering = (ApprovalRequests(database, Cipher(bytes(32)), name) for name in "ab")
        yield SimpleNamespace(database=database, asking=asking, inbox=Inbox(answering, database, []))


class Asker:
    def __init__(self, store, digest="sha256:1", owner="run", locale="en", unattended=False):
        self.events, self.refusals, self._inbox = asyncio.Queue(), [], store.inbox
        waiting, emit = lambda: nullcontext(60), self.events.put_nowait
        requester = Requester(
            owner,
            "probe",
            digest,
            OPERATOR,
            "default",
            locale,
            unattended,
            emit,
            waiting,
            self.refusals.append,
        )
        self.writes = store.asking.about_writes(requester, REDACT)

    def ask(self, write):
        return asyncio.create_task(self.writes.ask(write, picture))

    async def question(self):
        while (event := await self.events.get()).kind != EVENT_KIND_APPROVAL_REQUESTED:
            pass
        return event

    async def answered(self, write, decision):
        asking = self.ask(write)
        await self._inbox.answer(OPERATOR, (await self.question()).details["id"], decision)
        return await asking


async def test_the_person_sees_the_fields_and_the_disk_does_not(store, tmp_path):
    asker = Asker(store)
    body = f"title=private+title&note={SECRET}&password=typed-by-hand".encode()
    asking = asker.ask(held(body, url="https://me:userinfo@a.test/app;s=pathvalue?q=queryvalue"))
    event = await asker.question()
    found = await store.inbox.get(OPERATOR, event.details["id"])
    fields = {field.name: field.value for field in found.write.fields}
    assert (fields["?q"], fields["title"]) == ("queryvalue", "private title")
    assert SECRET not in str(found)
    assert fields["password"] == "[hidden, 13 characters]"
    assert found.screenshot == await picture()

    await store.inbox.answer(OPERATOR, found.approval.id, Decision.ONCE)
    assert await asking == "approved"
    assert await asker.writes.standing(held()) is None
    kept = b"".join(path.read_bytes() for path in tmp_path.glob("skillcell.db*")) + event.SerializeToString()
    assert b"https://a.test/app" in kept
    for text in ("private", "queryvalue", "pathvalue", "userinfo", "typed-by-hand", "pixels", SECRET):
        assert text.encode() not in kept


async def test_a_grant_covers_one_rule_digest_and_origin_and_the_writes_that_wait(store):
    asker, edit = Asker(store), held(rules=("POST a.test/app action=edit",))
    first, second = asker.ask(edit), asker.ask(edit)
    answer = await store.inbox.answer(OPERATOR, (await asker.question()).details["id"], Decision.ALWAYS)
    assert [await first, await second] == ["approved", "granted"]
    assert await asker.writes.standing(held(rules=("POST a.test/app action=move",))) is None
    assert await asker.writes.standing(held(url="http://a.test/app", rules=edit.rules)) is None
    assert await Asker(store, "sha256:2").writes.standing(edit) is None
    await store.inbox.revoke_grant(answer.grant.id)
    assert await asker.writes.standing(edit) is None


async def test_blocking_goes_on_and_is_kept(store):
    asker = Asker(store)
    assert await asker.answered(held(rules=()), Decision.BLOCK) == "blocked"
    later = Asker(store, owner="next", unattended=True)
    for event in ("view", "click"):
        assert await later.ask(held(rules=(f"POST a.test/app event={event}",), command="click")) == "blocked"
    assert "POST https://a.test/app was not sent" in later.events.get_nowait().message
    assert later.events.empty()
    assert [(grant.action, grant.blocks) for grant in await store.inbox.grants()] == [("block", True)]
    assert not asker.refusals


async def test_a_refusal_has_the_line_to_add_and_a_lapse_can_be_granted(store):
    asker = Asker(store, locale="pt_BR")
    with pytest.raises(SkillcellError, match=r"quer enviar POST https://a\.test/app") as denied:
        await asker.answered(held(), Decision.NO)
    assert (denied.value.reason, asker.refusals) == (Reason.APPROVAL_DENIED, [denied.value])
    assert "- POST a.test/app" in denied.value.hint.splitlines()
    with pytest.raises(SkillcellError, match="already denied"):
        await store.inbox.answer(OPERATOR, denied.value.details["id"], Decision.ALWAYS)

    nightly = Asker(store, unattended=True)
    with pytest.raises(SkillcellError) as lapsed:
        await nightly.ask(held())
    assert lapsed.value.reason is Reason.APPROVAL_NEEDED
    await store.inbox.answer(OPERATOR, lapsed.value.details["id"], Decision.ALWAYS)
    assert await nightly.ask(held()) == "granted"


async def test_an_answer_in_a_browse_ends_with_it(store):
    call = store.database.call_blocking
    record = browses.BrowseRecord("b1", "operator", "default", [], "", False, False, "a", 0, 0)
    call(lambda db: browses.add(db, record))
    asker = Asker(store, digest="", owner="b1")
    asking, asked = asker.ask(held()), (await asker.question()).details["id"]
    with pytest.raises(SkillcellError, match="no digest"):
        await store.inbox.answer(OPERATOR, asked, Decision.ALWAYS)
    await store.inbox.answer(OPERATOR, asked, Decision.UNTIL_CLOSED)
    assert await asking == "approved"
    call(approvals.prune)
    assert await asker.writes.standing(held()) == "granted"
    assert await Asker(store, digest="", owner="b2").writes.standing(held()) is None
    call(lambda db: browses.update(db, "b1", {"open": False}))
    assert await store.inbox.grants() == []
    call(approvals.prune)
    assert await asker.writes.standing(held()) is None


@pytest.mark.parametrize("rules", [(), (f"POST a.test/{SECRET}",)])
async def test_a_write_with_no_rule_to_keep_is_answered_only_once(store, rules):
    with pytest.raises(SkillcellError) as lapsed:
        await Asker(store, unattended=True).ask(held(rules=rules, block_rule="".join(rules)))
    assert SECRET not in lapsed.value.hint
    for decision in (Decision.ALWAYS, Decision.BLOCK):
        with pytest.raises(SkillcellError, match="cannot be kept"):
            await store.inbox.answer(OPERATOR, lapsed.value.details["id"], decision)


def test_each_kind_of_body_is_shown_or_said_not_to_be():
    nested = json.dumps({"user": {"name": "Zoë", "password": "abc"}, "n": 1}).encode()
    assert shown(held(nested, "application/json")) == [
        ("user", '{"name": "Zoë", "password": "[hidden, 3 characters]"}'),
        ("n", "1"),
    ]
    assert shown(held(b"[1, 2]", "application/json")) == [("(body)", "[1, 2]")]
    assert shown(held(b"{broken", "application/json")) == [("(body)", "{broken")]
    assert "3 bytes that are not text" in shown(held(b"\xff\0\1", "image/png"))[0][1]
    assert "Not shown" in shown(held(body_known=False))[0][1]
    upload = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a.txt"\r\n\r\ntext\r\n--b--'
    assert shown(held(upload, "multipart/form-data; boundary=b")) == [
        ("(body)", f"{len(upload)} bytes. The content of its files is not shown"),
        ("f", "(file) a.txt"),
    ]


@given(st.lists(st.sampled_from([0, 7, 200_000, 600_000]), max_size=4), st.sampled_from([0, 2001]))
def test_what_is_left_out_is_counted_and_small_fields_stay_whole(sizes, extra):
    pairs = [("a", "x" * size) for size in sizes] + [("to", "mallory")] * extra
    found = details.write_details(held("&".join(map("=".join, pairs)).encode()), str)
    assert len(found.fields) + found.omitted_fields == len(pairs)
    assert sum(len(field.name + field.value) for field in found.fields) <= details.MOST_CHARACTERS
    for field, (name, value) in zip(found.fields, pairs, strict=False):
        assert len(field.name + field.value) + field.omitted_characters == len(name + value)
        assert len(value) > 7 or field.value == value


async def test_the_log_counts_what_it_cannot_list_and_is_pruned_with_its_run(store):
    history, call = History(store.database), store.database.call_blocking
    log = write_log.WriteLog("run", history, REDACT)
    for number in range(write_log.MOST_BLOCKED_ENDPOINTS + 5):
        log.note("POST", f"https://a.test/ping/{number}?id=private", "blocked", sent=False)
    await history.flush()
    log.note("POST", "https://a.test/ping/0?id=other", "blocked", sent=False)
    for _ in range(write_log.MOST_LISTED + 3):
        log.note("PUT", f"https://a.test/{SECRET}", "declared", sent=True)
    await history.flush()
    lines = call(lambda db: writes.of(db, "run"))
    assert len(lines) == write_log.MOST_BLOCKED_ENDPOINTS + write_log.MOST_LISTED + 2
    assert (lines[0].url, lines[0].times) == ("https://a.test/ping/0", 2)
    assert [(line.method, line.fate, line.times) for line in lines[-2:]] == [
        ("", "blocked", 5),
        ("", "declared", 3),
    ]
    assert SECRET not in str(lines)

    call(lambda db: runs.add(db, runs.RunRecord("run", "probe", 0, "", "", "me", "live", "a", 1, "FAILED")))
    call(lambda db: runs.prune(db, 10, 60))
    assert call(lambda db: writes.of(db, "run")) == []
