"""The trust table, and the limits of a token."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import SkillcellError
from skillcell.v1 import common_pb2
from skillcell_server.policy.caller import Caller, Role
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.trust import cell_environment
from tests.support.service import refusal, skill

OFFERED = {
    "TZ": "UTC",
    "API_KEY": "k",
    "GSTACK_TOKEN": "t",
    "SKILLCELL_TOKEN": "t",
    "GSTACK_PORT": "1",
    "PATH": "/x",
}


def test_only_an_approved_trusted_skill_gets_the_environment(service):
    probe = skill("print(json.dumps(dict(os.environ)))", front="trusted: true")

    def passed(ran):
        return {name for name, value in ran.json.items() if OFFERED.get(name) == value}

    scrubbed = service.run(probe, environment=OFFERED, offer_environment=True)
    assert passed(scrubbed) == {"TZ"}
    assert "skillcell trust probe" in scrubbed.said(common_pb2.EVENT_KIND_WARNING)[0].message
    assert passed(service.run(probe, environment=OFFERED, environment_digest=scrubbed.result.run.digest)) == {
        "TZ"
    }

    digest = service.trust(probe)
    wanted = refusal(lambda: service.run(probe, offer_environment=True))
    assert (wanted.reason, wanted.details["digest"]) == ("ENVIRONMENT_WANTED", digest)
    assert passed(service.run(probe, environment=OFFERED, environment_digest=digest)) == {"TZ", "API_KEY"}
    assert passed(service.run(probe, environment=OFFERED, environment_digest="sha256:another")) == {"TZ"}


def test_admin_needs_an_approval_of_these_very_bytes(service):
    admin = skill("print(do('js', '6 * 7'))", front="access: admin")
    changed = skill("print(do('js', '6 * 8'))", front="access: admin")
    admin.path = "./my skills/probe"
    failure = refusal(lambda: service.run(admin))
    assert failure.reason == "NOT_TRUSTED"
    assert "skillcell trust './my skills/probe'" in failure.details["hint"]
    service.trust(admin)
    assert service.run(admin).json == 42
    assert refusal(lambda: service.run(changed)).reason == "NOT_TRUSTED"
    assert service.run(admin, service.issue(scopes=["read", "write"]).token).ending == (
        3,
        "COMMAND_NOT_ALLOWED",
    )
    service.trust(admin, approved=False)
    assert refusal(lambda: service.run(admin)).reason == "NOT_TRUSTED"


@pytest.mark.parametrize(
    ("front", "fields"),
    [("secrets: [word]", {}), ("login: http://127.0.0.1/me", {}), ("", {"profile": True})],
)
def test_profiles_and_secrets_need_an_approval(service, front, fields):
    assert refusal(lambda: service.run(skill("print(1)", front=front), **fields)).reason == "NOT_TRUSTED"


def test_a_skill_for_any_site_gets_no_profile_even_when_approved(service):
    anywhere = skill("print(1)", host="from-args", front="args: [{name: url, type: url}]")
    service.trust(anywhere)
    assert (
        "any site"
        in refusal(lambda: service.run(anywhere, args=["url=http://127.0.0.1"], profile=True)).message
    )


def test_a_token_for_a_name_does_not_run_a_folder_of_that_name(service):
    token = service.issue(skills=["hackernews-frontpage"]).token
    impostor = skill("print(1)", name="hackernews-frontpage")
    assert service.run("hackernews-frontpage", token, replay=True).json["count"] == 30
    assert refusal(lambda: service.run(impostor, token)).reason == "OUTSIDE_TOKEN"
    pinned = service.issue(skills=[service.run(impostor).result.run.digest]).token
    assert service.run(impostor, pinned).json == 1


def test_a_run_stays_within_its_tokens_sites(service, make_site):
    allowed, other = (
        make_site({"/": "a"}, name="a.shop.localhost"),
        make_site({"/": "b"}, name="b.shop.localhost"),
    )
    script = skill(
        f"print([call('goto', url)[0] for url in {[allowed.url(), other.url()]}])", host="shop.localhost"
    )
    assert service.run(script, service.issue(hosts=["a.shop.localhost"]).token).json == [200, 403]
    assert other.requests == []
    assert (
        refusal(lambda: service.run(script, service.issue(hosts=["example.com"]).token)).reason
        == "OUTSIDE_TOKEN"
    )
    assert service.run(script).json == [200, 200]


NAMES = st.sampled_from(["a.com", "www.a.com", "x.a.com", "www.x.a.com", "b.com", "com", "co.uk", "a.co.uk"])
HOSTS = st.lists(st.builds(str.__add__, NAMES, st.sampled_from(["", ":80", ":81"])), min_size=1, max_size=3)


@given(HOSTS, HOSTS, NAMES, st.sampled_from([80, 81, 82]))
def test_narrowing_never_covers_what_either_side_does_not(token_hosts, skill_hosts, name, port):
    url = f"http://{name}:{port}/"
    try:
        covered = Caller("id", "me", Role.AGENT, 0, hosts=tuple(token_hosts)).narrow(skill_hosts).covers(url)
    except SkillcellError:
        covered = False
    assert not covered or (Sites.of(token_hosts).covers(url) and Sites.of(skill_hosts).covers(url))


@given(
    st.dictionaries(
        st.sampled_from(["", "SKILLCELL_", "LD_", "TZ"]).flatmap(
            lambda p: st.text(max_size=2).map(p.__add__)
        ),
        st.text(max_size=3),
    )
)
def test_no_offered_variable_reaches_the_cells_own_or_breaks_exec(offered):
    assert set(cell_environment(offered, whole=False)) <= {"TZ"}
    for name, value in cell_environment(offered, whole=True).items():
        assert (
            name
            and not name.startswith(("SKILLCELL_", "LD_"))
            and "=" not in name
            and "\0" not in name + value
        )
