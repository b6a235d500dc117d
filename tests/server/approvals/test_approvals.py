"""A held action, from the skill to the person and back. The shop counts what it really received."""

import time

import pytest

from skillcell.v1 import approval_pb2 as pb
from skillcell.v1 import approval_pb2_grpc, common_pb2, run_pb2
from tests.support.browsing import Browsing
from tests.support.service import eventually, refusal, skill

REQUESTED = common_pb2.EVENT_KIND_APPROVAL_REQUESTED
PAGE = """<form method=post action=/paid><button id=pay>Pay now</button></form>
<form method=post action=/deleted><button id=delete>Delete</button></form>
<form method=post action=/both><button id=both>Delete and pay</button></form>"""
CLICK = """
do("goto", ARGS["url"])
status, _ = call("click", ARGS.get("target", "#pay"))
if status != 200:
    call("goto", ARGS["url"] + "went-on")
print(status)
"""


class Desk:
    def __init__(self, service):
        self.service, self.stub = service, approval_pb2_grpc.ApprovalServiceStub(service.channel)

    def answer(self, request_id, approve=True, always=False, auth=None):
        request = pb.AnswerApprovalRequest(id=request_id, approve=approve, always=always)
        return self.stub.AnswerApproval(request, metadata=auth or self.service.operator())

    def get(self, request_id, auth=None):
        return self.stub.GetApproval(
            pb.GetApprovalRequest(id=request_id), metadata=auth or self.service.operator()
        )

    def listed(self, auth=None, **fields):
        reply = self.stub.ListApprovals(
            pb.ListApprovalsRequest(**fields), metadata=auth or self.service.operator()
        )
        return [approval.id for approval in reply.approvals]


@pytest.fixture
def shop(make_site):
    return make_site({"/": PAGE, "/paid": "thanks", "/deleted": "gone", "/both": "done"})


@pytest.fixture
def desk(service):
    return Desk(service)


def held(service, shop, script=CLICK, **fields):
    ran = service.begin(skill(script), args=[f"url={shop.url()}"], **fields).until(
        lambda ran: ran.said(REQUESTED)
    )
    return ran, ran.said(REQUESTED)[0].details["id"]


def lapsed_id(ran):
    return ran.result.run.failure.hint.split("approve ")[1].split()[0]


def test_a_yes_clicks_once_and_the_wait_is_off_the_clock(service, desk, shop):
    ran, request_id = held(service, shop, timeout_seconds=6)
    shown, asked = desk.get(request_id), ran.said(REQUESTED)[0]
    assert (shown.approval.skill, shown.approval.action, shown.approval.name) == ("probe", "click", "Pay now")
    assert (shown.approval.url, shown.approval.owner_id, shown.screenshot[1:4]) == (
        shop.url(),
        ran.id,
        b"PNG",
    )
    assert f"skillcell approve {request_id}" in asked.message

    stranger = service.auth(service.issue().token)
    assert (request_id in desk.listed(), request_id in desk.listed(stranger)) == (True, False)
    assert refusal(lambda: desk.get(request_id, stranger)).reason == "NOT_FOUND"
    assert refusal(lambda: desk.answer(request_id, auth=service.auth())).reason == "OPERATOR_NEEDED"
    time.sleep(6)
    assert shop.hits("/paid") == []

    desk.answer(request_id)
    assert ran.finish().json == 200
    assert len(shop.hits("/paid")) == 1
    assert "already approved" in refusal(lambda: desk.answer(request_id)).message


def test_a_no_ends_the_run_even_if_the_skill_would_go_on(service, desk, shop):
    ran, request_id = held(service, shop, locale="pt_BR.UTF-8")
    desk.answer(request_id, approve=False)
    assert ran.finish().ending == (3, "APPROVAL_DENIED")
    assert "Responda com" in ran.said(REQUESTED)[0].message
    assert "foi negado" in ran.result.run.failure.message
    assert shop.hits("/paid") == shop.hits("/went-on") == []
    assert "already denied" in refusal(lambda: desk.answer(request_id, always=True)).message


@pytest.mark.slow
def test_silence_refuses(make_service, shop):
    ran, _ = held(make_service(approval_wait="0.3s"), shop)
    assert ran.finish().ending == (3, "APPROVAL_NEEDED")
    assert shop.hits("/paid") == []


def test_nothing_is_clicked_once_the_skill_stops_waiting(service, desk, shop):
    impatient = """
        do("goto", ARGS["url"])
        link = http.client.HTTPConnection("127.0.0.1", int(os.environ["GSTACK_PORT"]))
        headers = {"Authorization": "Bearer " + os.environ["GSTACK_SKILL_TOKEN"]}
        link.request("POST", "/command", json.dumps({"command": "click", "args": ["#pay"]}), headers)
        time.sleep(5)
        link.close()
        time.sleep(60)
    """
    ran, request_id = held(service, shop, impatient)
    assert ran.finish().ending == (3, "APPROVAL_NEEDED")
    assert "has lapsed" in refusal(lambda: desk.answer(request_id)).message
    assert shop.hits("/paid") == []


def test_a_cancelled_run_withdraws_its_question(service, desk, shop):
    ran, request_id = held(service, shop)
    ran.call.cancel()
    assert eventually(lambda: service.get_run(ran.id).run.outcome) == run_pb2.OUTCOME_CANCELLED
    assert (request_id in desk.listed(), request_id in desk.listed(include_lapsed=True)) == (False, True)


@pytest.mark.slow
def test_a_grant_is_for_that_digest_action_and_site(service, desk, shop, make_site):
    def unattended(script=CLICK, site=shop, target="#pay"):
        return service.run(skill(script), args=[f"url={site.url()}", f"target={target}"], unattended=True)

    refused = unattended()
    assert (refused.ending, shop.hits("/paid")) == ((3, "APPROVAL_NEEDED"), [])
    grant = desk.answer(lapsed_id(refused), always=True).grant
    assert shop.hits("/paid") == []

    assert unattended().json == 200
    others = unattended(CLICK + "\n"), unattended(site=make_site({"/": PAGE})), unattended(target="#delete")
    assert [ran.ending for ran in others] == [(3, "APPROVAL_NEEDED")] * 3
    assert grant in desk.stub.ListGrants(pb.ListGrantsRequest(), metadata=service.operator()).grants
    desk.stub.RevokeGrant(pb.RevokeGrantRequest(id=grant.id), metadata=service.operator())
    assert unattended().ending == (3, "APPROVAL_NEEDED")
    assert (len(shop.hits("/paid")), shop.hits("/deleted")) == (1, [])


def test_a_waiver_covers_only_its_triggers_on_its_hosts(service, shop, make_site):
    token = service.issue(waived_triggers=["DELETE"], waived_hosts=[f"127.0.0.1:{shop.port}"]).token

    def code(site, target):
        args = [f"url={site.url()}", f"target={target}"]
        return service.run(skill(CLICK), token, args=args, unattended=True).result.exit_code

    assert [code(shop, "#delete"), code(shop, "#both"), code(make_site({"/": PAGE}), "#delete")] == [0, 3, 3]
    assert (len(shop.hits("/deleted")), shop.hits("/both")) == (1, [])


def test_a_replay_asks_nobody_and_touches_no_site(service, desk, shop):
    ran, request_id = held(service, shop, record=True)
    desk.answer(request_id)
    har = common_pb2.File(content=ran.finish().files[run_pb2.FILE_KIND_RECORDING, ""])
    assert service.run(skill(CLICK), args=[f"url={shop.url()}"], har=har, unattended=True).json == 200
    assert len(shop.hits("/paid")) == 1


def test_a_browse_meets_the_same_gate_and_outlives_a_no(service, desk, shop):
    with Browsing(service).open() as browse:
        browse.do("goto", shop.url())

        def click():
            call = browse.send("click", "#pay")
            return call, next(m.event.details["id"] for m in call if m.event.kind == REQUESTED)

        call, request_id = click()
        assert "without --always" in refusal(lambda: desk.answer(request_id, always=True)).details["hint"]
        desk.answer(request_id, approve=False)
        assert refusal(lambda: list(call)).reason == "APPROVAL_DENIED"

        call, request_id = click()
        call.cancel()
        eventually(lambda: request_id not in desk.listed())
        assert (browse.do("url"), shop.hits("/paid")) == (shop.url(), [])

        call, request_id = click()
        desk.answer(request_id)
        assert list(call)[-1].reply.text.startswith("Clicked")
        assert len(shop.hits("/paid")) == 1
