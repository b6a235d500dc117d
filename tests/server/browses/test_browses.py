"""Interactive browsing over gRPC."""

import pytest

from skillcell.v1 import authoring_pb2, common_pb2, token_pb2, token_pb2_grpc
from skillcell.v1.authoring_pb2_grpc import AuthoringServiceStub
from skillcell.v1.browse_pb2 import KnownSkill
from tests.support.browsing import Browsing
from tests.support.service import eventually, refusal

PAGE = "<title>t</title><p>hello</p><input type=file id=file><button onclick='fetch(\"/next\")'>Next</button>"


@pytest.fixture
def site(make_site):
    return make_site({"/": PAGE, "/next": ""})


def test_an_id_may_be_left_out_only_when_one_browse_is_meant(service, site):
    token = service.issue().token
    unnamed = Browsing(service, token)
    assert "browse open" in refusal(lambda: unnamed.do("url")).details["hint"]
    with (
        Browsing(service, token).open() as first,
        Browsing(service, token, slot="other").open(),
        Browsing(service, token).open(exclusive=True),
    ):
        first.do("goto", site.url())
        assert unnamed.do("url") == site.url()
        with Browsing(service, token).open() as second:
            assert "must name one" in refusal(lambda: unnamed.do("url")).message
            assert second.do("url") == "about:blank"
        assert "closed" in refusal(lambda: second.do("url")).message


def test_only_its_own_subject_with_the_same_limits_drives_a_browse(service):
    issued = service.issue(subject="robot")
    browse = Browsing(service, issued.token).open()

    def drive(token):
        return Browsing(service, token, id=browse.id).do("url")

    assert drive(service.issue(subject="robot").token) == "about:blank"
    assert refusal(lambda: drive(service.issue().token)).reason == "NOT_FOUND"
    assert refusal(lambda: drive(service.token("operator"))).reason == "NOT_FOUND"
    assert (
        refusal(lambda: drive(service.issue(subject="robot", scopes=["read"]).token)).reason
        == "OUTSIDE_TOKEN"
    )
    revoke = token_pb2.RevokeTokenRequest(id=issued.info.id)
    token_pb2_grpc.TokenServiceStub(service.channel).RevokeToken(revoke, metadata=service.operator())
    assert browse.id not in Browsing(service, service.token("operator")).listed()


def test_page_content_is_marked_and_files_travel_with_the_call(service, site):
    with Browsing(service).open() as browse:
        browse.do("goto", site.url())
        marked = browse.do("text", bare=False).splitlines()
        assert ("BEGIN UNTRUSTED" in marked[0], marked[1], "END UNTRUSTED" in marked[-1]) == (
            True,
            "hello",
            True,
        )
        browse.do("screenshot", "/etc/shot.png")
        assert browse.files["shot.png"][1:4] == b"PNG"
        assert "up.txt" in browse.do(
            "upload", "#file", "dir/up.txt", inputs=[common_pb2.File(path="up.txt", content=b"1")]
        )
        assert (
            "did not come with"
            in refusal(lambda: browse.do("upload", "#file", str(service.home / "master.key"))).message
        )
        assert [event.details["site"] for event in browse.said(common_pb2.EVENT_KIND_NAVIGATED)] == [
            "127.0.0.1"
        ]


def test_read_only_and_confirm_each_let_nothing_change(service, site):
    for options, reason in [
        ({"read_only": True}, "COMMAND_NOT_ALLOWED"),
        ({"confirm_each": True}, "APPROVAL_NEEDED"),
    ]:
        with Browsing(service).open(unattended=True, **options) as browse:
            browse.do("goto", site.url())
            assert refusal(lambda: browse.do("click", "button")).reason == reason
    assert site.hits("/next") == []
    with Browsing(service).open() as browse:
        browse.do("goto", site.url())
        browse.do("click", "button")
        eventually(lambda: site.hits("/next"))


def test_a_browse_stays_within_its_hosts_and_its_token(service, site):
    for token, hosts in [(None, ["example.com"]), (service.issue(hosts=["example.com"]).token, [])]:
        with Browsing(service, token).open(hosts=hosts) as browse:
            assert refusal(lambda: browse.do("goto", site.url())).reason == "SITE_NOT_ALLOWED"
            assert refusal(lambda: browse.do("js", "1")).reason == "COMMAND_NOT_ALLOWED"
    assert site.requests == []
    with Browsing(service, service.issue(scopes=["read", "admin"]).token).open() as browse:
        assert browse.do("js", "6 * 7") == "42"
    assert refusal(Browsing(service, service.issue(skills=["one"]).token).open).reason == "OUTSIDE_TOKEN"
    assert "--host" in refusal(lambda: Browsing(service).open(profile=True)).details["hint"]
    unasked = refusal(lambda: Browsing(service).open(profile=True, hosts=["example.com"], unattended=True))
    assert (unasked.reason, "--always" in unasked.details["hint"]) == ("APPROVAL_NEEDED", True)


def test_skills_of_a_host_are_mentioned_once_and_skillify_only_on_request(service, site):
    with Browsing(service).open(known_skills=[KnownSkill(name="mine", hosts=["a.localhost"])]) as browse:
        for host in ["a.localhost", "b.localhost"] * 3:
            browse.do("goto", f"http://{host}:{site.port}/")
        assert [tip.details["skills"] for tip in browse.said(common_pb2.EVENT_KIND_TIP)] == ["mine"]


@pytest.mark.slow
def test_browses_are_few_and_expire(make_service, site):
    service = make_service(max_browses=1, browse_idle="4s", suggest_skillify_after=2)
    browse = Browsing(service).open()
    assert refusal(Browsing(service).open).reason == "OVERLOADED"
    Browsing(service, service.token("operator")).open().close()
    for _ in range(3):
        browse.do("goto", site.url())
    assert ["skillify" in tip.message for tip in browse.said(common_pb2.EVENT_KIND_TIP)] == [True]
    eventually(lambda: not browse.listed())
    assert "expired" in refusal(lambda: browse.do("url")).message


def test_a_narrower_token_cannot_read_what_a_browse_downloaded_elsewhere(service, make_site):
    own, other = make_site({"/": PAGE}, name="own.localhost"), make_site({"/f": "x"}, name="other.localhost")
    wide, narrow = (service.issue(subject="reader", hosts=hosts).token for hosts in ([], [own.host]))

    def steps(browse, token):
        request = authoring_pb2.ListStepsRequest(browse=browse.ref)
        return AuthoringServiceStub(service.channel).ListSteps(request, metadata=service.auth(token)).steps

    with Browsing(service, wide).open() as browse:
        browse.do("goto", own.url())
        browse.do("download", other.url("/f"), "f.txt")
        assert len(steps(browse, wide)) == 2
        assert refusal(lambda: steps(browse, narrow)).reason == "OUTSIDE_TOKEN"
    with Browsing(service, narrow).open() as browse:
        browse.do("goto", own.url())
        assert len(steps(browse, narrow)) == 1
