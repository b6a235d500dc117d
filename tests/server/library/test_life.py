"""A skill's life through the real CLI and cells. The server is shared, so each test has its own names."""

import re
from pathlib import Path

import pytest

from skillcell.client import Client, skill_ref
from skillcell.config import socket_path
from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.library import add_skill, read_proposal
from skillcell.sdk import sdk_file
from skillcell.skills.folder import FolderLimits, read_folder
from skillcell.skills.scaffold import scaffold
from skillcell.skills.shelf import Shelf
from skillcell.v1 import library_pb2 as pb
from skillcell.v1.approval_pb2 import AnswerApprovalRequest, ListApprovalsRequest
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub
from skillcell.v1.library_pb2_grpc import LibraryServiceStub
from skillcell_server.library.proposals import MOST_WAITING
from tests.support.library import PASSING, tree, write_skill

SDK_PATH, SDK = sdk_file("python")


def connect(service, token):
    return Client(f"unix:{socket_path(service.home)}", token)


@pytest.fixture
def agent(service):
    with connect(service, service.token()) as client:
        yield client


@pytest.fixture
def operator(service):
    with connect(service, service.token("operator")) as client:
        yield client


def waiting(operator, name):
    listed = operator.stub(ApprovalServiceStub).ListApprovals(ListApprovalsRequest()).approvals
    return [approval for approval in listed if approval.name == name]


def answer(client, proposal_id, approve):
    return client.stub(ApprovalServiceStub).AnswerApproval(
        AnswerApprovalRequest(id=proposal_id, approve=approve)
    )


def refused(reason, call, *args, **options):
    with pytest.raises(SkillcellError) as caught:
        call(*args, **options)
    assert caught.value.reason is reason, caught.value


@pytest.mark.slow
def test_from_new_to_add_and_through_the_tombstones(user, service, agent):
    user("new", "headings", "--host", "https://Example.com/x").ok()
    assert user("new", "headings", "--host", "example.com").code == 2
    with user.terminal("add", "./headings") as terminal:
        terminal.expect(r"(?s)sites: +example\.com.*tests: +passed.*Install headings\?")
        assert not (service.home / "skills/headings").exists()
        terminal.type("sim\n")
        assert "installed (global)" in terminal.finish().ok().out
    assert tree(service.home / "skills/headings") == tree(user.cwd / "headings")
    assert service.run("headings", replay=True, args=["limit=1"]).json["count"] == 1
    refused(Reason.ALREADY_EXISTS, add_skill, agent, read_folder(user.cwd / "headings"))

    assert user("rm", "headings").code == 3
    assert re.search(r"\.tombstones/headings-\d{4}-", user.as_person("rm", "headings").ok().out)
    assert user("run", "headings").code == 2
    user.as_person("restore", "headings").ok()
    shown = user("show", "headings").ok()
    assert shown.out == (user.cwd / "headings/SKILL.md").read_text()
    assert "(global)" in shown.err


def test_a_new_typescript_skill_passes_its_test_and_replays(user, service):
    user("new", "fresh", "--host", "from-args", "--typescript").ok()
    ref = skill_ref(user.cwd / "fresh")
    assert service.run(ref, test=True).ending == (0, "")
    assert service.run(ref, replay=True, args=["url=https://example.com/"]).json["count"] == 2


def test_a_failed_test_a_no_or_a_killed_cli_leaves_nothing(user, service, operator):
    write_skill(user.cwd / "unwanted", test_script_py="def test_it():\n    assert False, 'the cause'\n")
    failed = user.as_person("add", "./unwanted", "--yes")
    assert (failed.code, "the cause" in failed.err) == (1, True)
    write_skill(user.cwd / "unwanted", test_script_py=PASSING)
    with user.terminal("add", "./unwanted", "--project") as terminal:
        terminal.expect(r"Install unwanted\?")
        terminal.type("no\n")
        assert terminal.finish().code == 3
    with user.terminal("add", "./unwanted") as terminal:
        terminal.expect(r"Install unwanted\?")
    assert not list(service.home.glob("skills/**/unwanted"))
    assert not (user.cwd / ".skillcell").exists()
    assert waiting(operator, "unwanted") == []


def test_a_yes_does_not_skip_tests_that_never_passed(operator, tmp_path):
    folder = read_folder(write_skill(tmp_path / "hasty", test_script_py="def test_it():\n    assert False\n"))
    refused(Reason.TESTS_FAILED, add_skill, operator, folder, confirmed=True)


def test_an_agents_skill_waits_for_an_operator(user, service, agent, operator):
    source = write_skill(
        user.cwd / "proposed", "host: a.test\naccess: admin", 'print("1")', test_script_py=PASSING
    )
    proposal_id = user("add", "./proposed", "--yes").ok().out.split()[-1]
    again = add_skill(agent, read_folder(source), confirmed=True)
    assert (again.state, again.proposal_id) == (pb.ADD_STATE_PROPOSED, proposal_id)
    [approval] = waiting(operator, "proposed")
    assert re.search(r"a\.test.*admin commands", " ".join(approval.causes))
    refused(Reason.OPERATOR_NEEDED, answer, agent, proposal_id, True)
    with connect(service, service.issue(subject="another").token) as another:
        refused(Reason.NOT_FOUND, read_proposal, another, proposal_id, FolderLimits())
    assert not (service.home / "skills/proposed").exists()

    write_skill(source, script='print("2")')
    assert 'print("1")' in user("show", "--proposal", proposal_id).ok().out
    user.as_person("approve", proposal_id, "--yes").ok()
    assert service.run("proposed").json == 1, "what was proposed runs, with what it asked for"
    refused(Reason.NOT_FOUND, answer, operator, proposal_id, True)


def test_a_denied_proposal_is_gone_and_a_taken_name_keeps_its_skill(service, agent, operator, tmp_path):
    first, second = (
        add_skill(agent, read_folder(write_skill(tmp_path / "rivals", script=f"print({n})"))).proposal_id
        for n in (1, 2)
    )
    with pytest.raises(SkillcellError, match="no skill named 'rivals'") as caught:
        agent.run("rivals")
    assert f"skillcell approve {second}" in caught.value.hint
    stranger = connect(service, service.issue(subject="stranger").token)
    with stranger, pytest.raises(SkillcellError, match="no skill named 'rivals'") as caught:
        stranger.run("rivals")
    assert "approve" not in caught.value.hint
    answer(operator, first, True)
    refused(Reason.ALREADY_EXISTS, answer, operator, second, True)
    answer(operator, second, False)
    assert waiting(operator, "rivals") == []
    assert (service.home / "skills/rivals/script.py").read_text() == "print(1)"


def test_a_project_proposal_is_installed_by_a_client(user, agent, operator):
    large = write_skill(user.cwd / "large", data_bin=bytes(range(256)) * 20_000, empty_txt="")
    proposal_id = add_skill(agent, read_folder(large), user.cwd).proposal_id
    assert user("add", "--proposal", proposal_id).code == 3
    answer(operator, proposal_id, True)
    assert not (user.cwd / ".skillcell").exists(), "the server never writes to a project"
    user("add", "--proposal", proposal_id).ok()
    assert tree(user.cwd / ".skillcell/skills/large") == tree(large)

    small = write_skill(user.cwd / "small")
    user.as_person("approve", add_skill(agent, read_folder(small), user.cwd).proposal_id, "--yes").ok()
    assert tree(user.cwd / ".skillcell/skills/small") == tree(small)


def test_a_broken_skill_is_listed_and_still_shadows(user):
    skills = user.cwd / ".skillcell/skills"
    write_skill(skills / "page-tables", "host: a.test\naccess: reed")
    write_skill(skills / "loud", 'host: a.test\ndescription: "\\e[2J tide times"\ntriggers: [tide times]')
    (skills / "Half Made").mkdir()
    listed = user("list").ok().out
    assert re.search(
        r"page-tables +project .*BROKEN: SKILL.md, line 3: .*\npage-tables +bundled \(shadowed\)", listed
    )
    assert re.search(r"Half Made +project .*BROKEN: there is no SKILL.md", listed)
    assert "\x1b" not in listed
    ran = user("run", "page-tables", "--replay", "--arg", "url=https://example.com/tables")
    assert (ran.code, ran.out, "line 3" in ran.err) == (2, "", True)
    assert user("match", "extract the tables of a page", "--json").json() == []
    assert [match["name"] for match in user("match", "tide times", "--host", "a.test", "--json").json()] == [
        "loud"
    ]

    assert "removed (project)" in user("rm", "page-tables").ok().out
    assert "a skill of your own" in user.as_person("rm", "page-tables").err
    user("restore", "page-tables").ok()
    assert (skills / "page-tables/SKILL.md").exists()


def test_upgrade_keeps_the_change_only_if_the_tests_pass(user, service, operator):
    old = {SDK_PATH: b"OLD = 1\n"}
    for folder, test in [
        (user.cwd / "fine", PASSING),
        (service.home / "skills/held-fine", PASSING),
        (user.cwd / "bound", f"from _lib.browse_client import OLD\n{PASSING}"),
        (service.home / "skills/held-bound", f"from _lib.browse_client import OLD\n{PASSING}"),
    ]:
        write_skill(folder, test_script_py=test, _lib__browse_client_py=old[SDK_PATH])
        before, passes = tree(folder), test == PASSING
        name = f"./{folder.name}" if folder.parent == user.cwd else folder.name
        assert user.as_person("upgrade", name).code == (0 if passes else 1)
        assert tree(folder) == before | ({SDK_PATH: SDK} if passes else {})


def test_a_limited_token_lists_and_matches_only_its_skills(service, agent):
    digest = agent.stub(LibraryServiceStub).GetSkill(pb.GetSkillRequest(skill={"name": "page-tables"})).digest
    with connect(service, service.issue(skills=["page-markdown", digest]).token) as limited:
        library = limited.stub(LibraryServiceStub)
        assert [s.name for s in library.ListSkills(pb.ListSkillsRequest()).skills] == [
            "page-markdown",
            "page-tables",
        ]
        assert not library.MatchSkills(pb.MatchSkillsRequest(text="hacker news front page")).matches


def test_add_follows_no_link(user):
    folder = write_skill(user.cwd / "linked")
    Path(folder, "alias.py").symlink_to("script.py")
    refusal = user.as_person("add", "./linked", "--yes")
    assert (refusal.code, "with links cannot be installed" in refusal.err) == (2, True)


def test_one_subject_cannot_bury_the_operator_in_proposals(service, operator, tmp_path):
    def propose(number):
        return add_skill(eager, read_folder(write_skill(tmp_path / "flood", script=f"print({number})")))

    with connect(service, service.issue(subject="eager").token) as eager:
        ids = [propose(number).proposal_id for number in range(MOST_WAITING)]
        refused(Reason.OVERLOADED, propose, -1)
        answer(operator, ids.pop(), False)
        ids.append(propose(-1).proposal_id)
    for proposal_id in ids:
        answer(operator, proposal_id, False)


@pytest.mark.slow
def test_list_shows_the_last_check_until_the_skill_changes(user, make_site):
    site = make_site({"/": "<h1>Live</h1>"})
    skill = Shelf(user.cwd / ".skillcell/skills").install(
        "watched", scaffold("watched", [site.origin], "python")
    )
    user("check", "watched").ok()
    assert re.search(r"watched +project +\S+ +fine, .* ago", user("list").ok().out)

    def last_check():
        return next(row for row in user("list", "--json").json() if row["name"] == "watched")["last_check"]

    assert last_check()["verdict"] == "fine"
    (skill / "notes.txt").write_text("changed")
    assert last_check() is None
