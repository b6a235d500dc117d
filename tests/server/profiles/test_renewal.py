"""A token that each use replaces survives our check and a run, however they end."""

import asyncio
import itertools
import json
import threading
import time

import pytest

from skillcell.client import Client
from skillcell.errors import SkillcellError
from skillcell.v1 import profile_pb2, token_pb2, token_pb2_grpc
from skillcell.v1.approval_pb2 import AnswerApprovalRequest
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED, File
from skillcell.v1.profile_pb2_grpc import ProfileServiceStub
from skillcell_server.profiles.cookie_files import read_cookie_file
from skillcell_server.profiles.merging import merged, renewed_by, with_credentials_of
from skillcell_server.profiles.settling import OpenRequests
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.transfer import load
from tests.support.service import eventually, skill
from tests.support.site import Response

APP = """<h1>Shop</h1><script>
fetch("/refresh?t=" + localStorage.refresh).then(async answer => {
  if (!answer.ok) return;
  localStorage.refresh = await answer.text();
  document.body.innerHTML += "<p>signed in</p>";
})</script>"""


class Rotating:
    def __init__(self, make_site, service, slot):
        self.service, self.slot = service, slot
        self.token, self.cookie, self.numbers = "t0", "c0", itertools.count(1)
        self.spent = threading.Event()
        pages = {"/": APP, "/refresh": self.refresh, "/down": self.down, "/quiet": "quiet"}
        pages["/slow"] = self.slow
        self.site = make_site(pages, name="app.localhost")
        state = {
            "cookies": [{"name": "c", "value": "c0", "domain": self.site.host, "httpOnly": True}],
            "origins": [{"origin": self.site.origin, "localStorage": [{"name": "refresh", "value": "t0"}]}],
        }
        request = profile_pb2.ImportProfileRequest(slot=slot, file=File(content=json.dumps(state).encode()))
        ProfileServiceStub(service.channel).ImportProfile(request, metadata=service.operator())

    def refresh(self, request):
        if (request.query["t"], request.headers["Cookie"]) != (self.token, f"c={self.cookie}"):
            return Response(status=401)
        self.token = f"t{next(self.numbers)}"
        self.spent.set()
        time.sleep(0.4)  # The site is slow, and the old token is spent already.
        return self.token

    def down(self, _request):
        self.cookie = f"c{next(self.numbers)}"
        return Response("down", 503, {"Set-Cookie": f"c={self.cookie}; HttpOnly"})

    def slow(self, request):
        answer = self.down(request)
        self.spent.set()
        time.sleep(0.4)
        return answer

    def begin(self, script, front="", token=None, **how):
        ref = skill(f"URL = '{self.site.url()}'\n{script}\nprint('{{}}')", host=self.site.host, front=front)
        self.service.trust(ref)
        self.spent.clear()
        return self.service.begin(ref, token, slot=self.slot, profile=True, **{"unattended": True} | how)

    def is_signed_in(self, front=""):
        return self.begin("do('goto', URL); do('wait', 'p')", front).finish().ending == (0, "")


@pytest.fixture
def app(make_site, service, slot):
    return Rotating(make_site, service, slot)


@pytest.mark.slow
def test_our_check_keeps_what_it_was_given(app):
    login = f"login: {app.site.url()}"
    assert app.is_signed_in(login)
    assert app.begin("", f"login: {app.site.url('/down')}").finish().ending == (1, "SITE_UNREACHABLE")
    assert app.is_signed_in()
    assert (app.token, app.cookie) == ("t4", "c3")


@pytest.mark.slow
def test_a_run_that_ends_in_mid_refresh_keeps_the_new_token(app, service):
    def is_free():
        request = profile_pb2.ListProfilesRequest(slot=app.slot)
        listed = ProfileServiceStub(service.channel).ListProfiles(request, metadata=service.operator())
        return not listed.profiles[0].users

    def revoke(_ran):
        request = token_pb2.RevokeTokenRequest(id=issued.info.id)
        token_pb2_grpc.TokenServiceStub(service.channel).RevokeToken(request, metadata=service.operator())

    issued, lingering = service.issue(), "do('goto', URL); time.sleep(60)"
    for script, front, end in [
        ("do('goto', URL); sys.exit(1)", "", lambda ran: ran.finish()),
        (lingering, "", lambda ran: ran.call.cancel()),
        (lingering, f"login: {app.site.url()}", lambda ran: ran.call.cancel()),
        ("do('fetch', URL + 'slow')", "", lambda ran: ran.call.cancel()),
        (lingering, "", revoke),
    ]:
        ran = app.begin(script, front, issued.token)
        assert app.spent.wait(60), "the token was lost by the run before"
        end(ran)
        eventually(is_free)
    assert app.is_signed_in()


@pytest.mark.slow
def test_a_batchs_input_that_ends_in_mid_refresh_keeps_the_new_token_for_the_next(app, service):
    service.trust(ref := skill(f"do('goto', '{app.site.url()}'); print(1)", host=app.site.host))
    with Client.from_environment(service.environ) as client:
        results = client.run_each(ref, [{}] * 3, same_session=True, profile=True, slot=app.slot)
        assert [result.json() for result in results] == [1] * 3
    assert app.token == "t3" and app.is_signed_in()


@pytest.mark.slow
def test_a_timeout_and_a_sign_in_that_is_given_up_keep_the_new_token(app, service):
    timed_out = app.begin("do('goto', URL); time.sleep(60)", timeout_seconds=5).finish()
    assert (timed_out.ending[1], app.token) == ("TIMED_OUT", "t1")

    app.site.pages["/private"] = Response(APP, 401)
    ran = app.begin("", f"login: {app.site.url('/private')}", unattended=False)
    ran.until(lambda ran: ran.said(EVENT_KIND_APPROVAL_REQUESTED))
    eventually(lambda: len(app.site.hits("/private")) == 2 and app.site.requests[-1].path != "/private")
    no = AnswerApprovalRequest(id=ran.said(EVENT_KIND_APPROVAL_REQUESTED)[0].details["id"], approve=False)
    ApprovalServiceStub(service.channel).AnswerApproval(no, metadata=service.operator())
    assert ran.finish().ending == (3, "SIGN_IN_NEEDED")
    assert app.is_signed_in()


async def test_an_end_waits_for_a_request_that_a_busy_page_has_yet_to_report(make_site, lease):
    arrived = threading.Event()

    def refresh(_request):
        arrived.set()
        time.sleep(1.2)  # Longer than the page is busy.
        return "new"

    site = make_site({"/": "", "/refresh": refresh})
    guarded = await lease(site.host)
    requests = OpenRequests(guarded)
    await guarded.page.goto(site.url())
    await guarded.page.evaluate("""void setTimeout(() => {
      fetch("/refresh").then(async answer => localStorage.token = await answer.text());
      for (const until = Date.now() + 700; Date.now() < until; );
    })""")
    assert await asyncio.to_thread(arrived.wait, 60)
    await requests.settle()
    assert await guarded.page.evaluate("localStorage.token") == "new"


async def test_a_page_that_is_ending_sends_nothing_and_sees_no_failure(make_site, lease):
    site = make_site({"/": "<iframe src=/frame></iframe>", "/frame": "", "/refresh": ""})
    guarded = await lease(site.host)
    requests = OpenRequests(guarded)
    await guarded.page.goto(site.url())
    await requests.settle()
    for frame in guarded.page.frames:
        async with guarded.page.expect_request("**/refresh"):
            await frame.evaluate("void fetch('/refresh').finally(() => localStorage.token = 'gone')")
    await requests.settle()
    assert await guarded.page.evaluate("localStorage.token") is None
    assert not site.hits("/refresh")


async def test_a_fetch_whose_body_is_refused_keeps_the_new_cookie(make_site, lease):
    site = make_site({"/": Response("too long", headers={"Set-Cookie": "sid=new; HttpOnly"})})
    guarded = await lease(site.host)
    with pytest.raises(SkillcellError, match="larger than"):
        await guarded.fetch(site.url(), 1)
    assert [cookie["value"] for cookie in await guarded.context.cookies()] == ["new"]


@pytest.mark.slow
def test_a_copy_of_a_busy_slot_keeps_the_new_token(app):
    holder = app.begin("do('goto', URL + 'quiet'); print('in', file=sys.stderr, flush=True); time.sleep(60)")
    holder.until(lambda ran: ran.stderr)
    assert app.is_signed_in()
    assert app.is_signed_in()
    holder.call.cancel()


def test_an_origins_values_merge_one_by_one():
    def state(**values):
        stored = [{"name": name, "value": value} for name, value in values.items()]
        return ProfileState.of([], [{"origin": "https://a.example", "localStorage": stored, "indexedDB": []}])

    before = state(token="1", cart="a")
    assert merged(state(token="2", cart="a"), before, state(token="1", cart="b"), overrule=False) == state(
        token="2", cart="b"
    )
    assert with_credentials_of(before, state(token="2", cart="b", more="c")) == state(token="2", cart="a")
    assert renewed_by(before, state(cart="b")) == state(token="1", cart="b")


async def test_an_imported_partitioned_cookie_is_sent(make_site, lease):
    site = make_site({"/": ""}, name="app.localhost")
    own = f"http://{site.host}"
    keys = {
        "object": {"topLevelSite": own, "hasCrossSiteAncestor": False},
        "puppeteer": {"sourceOrigin": site.origin},
        "text": own,
        "framed": {"topLevelSite": own, "hasCrossSiteAncestor": True},
        "foreign": {"topLevelSite": "https://other.example"},
    }
    cookies = [
        {"name": name, "value": "1", "domain": site.host, "secure": True, "partitionKey": key}
        for name, key in keys.items()
    ]
    guarded = await lease(site.host)
    await load(guarded.context, read_cookie_file(json.dumps(cookies).encode(), "file", 0).state, pytest.fail)
    await guarded.page.goto(site.url())
    assert set(site.hits("/")[0].headers["Cookie"].split("; ")) == {"object=1", "puppeteer=1", "text=1"}


@pytest.mark.slow
def test_a_run_whose_page_is_killed_for_memory_keeps_the_new_token(make_site, make_service, slot):
    app = Rotating(make_site, make_service(page_memory_bytes="256MiB"), slot)
    hoard = "kept = Array.from({length: 12}, () => new Uint8Array(2 ** 25).fill(1));"
    app.site.pages["/hungry"] = APP.replace("document.body", hoard + "document.body")
    assert app.begin("do('goto', URL + 'hungry'); time.sleep(60)").finish().ending == (1, "OUT_OF_MEMORY")
    assert app.token == "t1"
    assert app.is_signed_in()
