"""Which sessions are guarded, and which declarations count in them."""

from dataclasses import replace

import pytest

from skillcell.errors import SkillcellError
from skillcell.skills.manifest import read_manifest
from skillcell_server.library.additions import additions
from skillcell_server.policy import browse, trust
from skillcell_server.policy.caller import Caller, Role
from tests.support.service import refusal, skill

AGENT = Caller("id", "agent", Role.AGENT, 0)
DECLARING = "writes:\n  - POST /a\n  - block POST stats.test/collect"


def manifest(front):
    return read_manifest("probe", f"---\nhost: git.example\n{front}\n---\n".encode())


def guard_of(front, caller=AGENT, **facts):
    facts = {"approved": False, "profile": False, "replay": False} | facts
    return trust.decide(manifest(front), caller, called="probe", url_hosts=(), **facts).guard


@pytest.mark.parametrize(
    ("front", "line", "cause"),
    [
        ("writes:\n  - POST /a\n  - GET /b", 5, "not a write"),
        ("writes: [POST api.test/a]", 3, "neither `host` nor `resources`"),
        ("writes:\n  - POST: /a", 4, "not one line"),
        ("writes: []\nresources: [a b]", 4, "not a host"),
        ("access: script\nsecrets: [PIN]", 4, "cannot be used with `secrets`"),
    ],
)
def test_a_bad_declaration_gives_its_line(front, line, cause):
    with pytest.raises(SkillcellError, match=f"line {line}: .*{cause}"):
        manifest(front)


def test_an_older_manifest_loads_unguarded():
    older = manifest("resources: {memory: 1G}\nbrowser: chromium")
    assert not older.guarded
    assert ["`browser` is ignored" in warning for warning in older.warnings] == [True]


def test_under_an_imposed_guard_only_approved_declarations_count():
    assert not guard_of("").guarded
    assert guard_of("", guard=True).guarded and guard_of("writes:").guarded
    assert list(map(str, guard_of(DECLARING).declared)) == ["POST /a"]
    for imposed in ({"guard": True}, {"caller": replace(AGENT, guard=True)}):
        rules = guard_of(DECLARING, **imposed)
        assert (len(rules.declared), len(rules.unapproved), len(rules.blocked)) == (0, 1, 1)
        assert guard_of(DECLARING, approved=True, **imposed).declared
    assert not guard_of(DECLARING, replace(AGENT, scopes=("read",))).declared


def test_a_tokens_hosts_limit_resources():
    front = "writes: []\nresources: [cdn.test]"
    assert guard_of(front).reaches("https://cdn.test/")
    assert not guard_of(front, replace(AGENT, hosts=("git.example",))).reaches("https://cdn.test/")


def test_scripts_come_with_the_guard_and_without_sockets():
    rules = guard_of("access: script", approved=True)
    assert (rules.guarded, rules.script, rules.websockets) == (True, True, False)
    assert guard_of("access: script\nwrites: [WS]", approved=True).websockets
    assert guard_of("access: admin", approved=True).websockets

    def opened(*scopes):
        rights = browse.decide(replace(AGENT, scopes=scopes), [], read_only=False, profile=False)
        return "script" in rights.scopes, rights.guard.guarded

    assert opened("read", "script") == (True, True)
    assert opened("read", "admin") == (True, False)
    assert opened() == opened("read", "script", "secrets") == (False, False)


def test_a_guarded_token_stays_guarded():
    guarded = replace(AGENT, guard=True)
    assert Caller.from_claims(guarded.claims()) == guarded
    assert Caller.from_claims({k: v for k, v in guarded.claims().items() if k != "guard"}) == AGENT
    guarded.check_may_issue(guarded)
    for borrow in (guarded.check_may_issue, lambda other: browse.require_same_limits(guarded, other)):
        with pytest.raises(SkillcellError):
            borrow(AGENT)


def test_a_new_version_shows_what_it_adds():
    old = manifest("writes: [POST /a]")
    assert additions(old, manifest("writes: [POST /a, DELETE /issues/*]")) == [
        "may delete issues on git.example (DELETE /issues/*)"
    ]
    assert "may send anything" in additions(old, manifest(""))[0]


def test_script_access_needs_an_approval_and_gives_no_cookies(service):
    script = skill("print(do('js', '6 * 7'))", front="access: script")
    cookies = skill("print(do('cookies'))", front="access: script")
    assert refusal(lambda: service.run(script)).reason == "NOT_TRUSTED"
    service.trust(script)
    service.trust(cookies)
    assert service.run(script).json == 42
    assert service.run(cookies).ending == (3, "COMMAND_NOT_ALLOWED")
