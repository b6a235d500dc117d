import asyncio
from contextlib import closing, nullcontext
from unittest.mock import Mock

from skillcell.errors import Reason, SkillcellError
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.auth.cipher import Cipher
from skillcell_server.policy.caller import Caller, Role
from skillcell_server.policy.consent import Decision, Question
from skillcell_server.store.database import Database

OPERATOR = Caller("id", "operator", Role.OPERATOR, 0)


async def test_a_yes_arrives_though_the_first_read_of_it_fails(tmp_path, monkeypatch):
    asked, failed = asyncio.Event(), []
    requester = Mock(id="run", caller=OPERATOR, digest="", locale="en", unattended=False)
    requester.configure_mock(name="probe", waiting=lambda: nullcontext(3600), emit=lambda _: asked.set())

    async def fail_once(query):
        monkeypatch.undo()
        failed.append(query)
        raise SkillcellError(Reason.STORE_UNAVAILABLE, "The database failed")

    with closing(Database.open(None, tmp_path)) as database:
        approvals = ApprovalRequests(database, Cipher(bytes(32)), "replica")
        asking = asyncio.create_task(
            approvals.ask(requester, Question("action", "click", "Pay", "http://a.test/"))
        )
        await asked.wait()
        [request] = await approvals.listed(OPERATOR)
        await approvals.answer(OPERATOR, request, Decision.ONCE)
        monkeypatch.setattr(database, "call", fail_once)
        await asyncio.wait_for(asking, 30)
    assert len(failed) == 1
    requester.turned_down.assert_not_called()
