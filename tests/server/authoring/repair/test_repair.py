import json

import pytest
from playwright.async_api import expect

from skillcell.sdk import sdk_file
from skillcell.v1 import authoring_pb2 as pb
from skillcell.v1.common_pb2 import SkillRef
from skillcell.v1.secret_pb2 import SetSecretRequest
from skillcell.v1.secret_pb2_grpc import SecretServiceStub
from skillcell.v1.trust_pb2 import GetTrustRequest, SetTrustRequest
from skillcell.v1.trust_pb2_grpc import TrustServiceStub
from tests.support.console import WebConsole
from tests.support.desk import Desk
from tests.support.mcp import connect
from tests.support.site import redirect

PANS = [("Iron pan", "Oslo", "31.50"), ("Copper pan", "Lima", "80.00"), ("Steel wok", "Hanoi", "22.10")]
PASSWORD = "plum-Kettle-4821"


def table(columns, name="stock"):
    heads = "".join(f"<th>{('Name', 'Made in', 'Price')[n]}</th>" for n in columns)
    rows = "".join(f"<tr>{''.join(f'<td>{pan[n]}</td>' for n in columns)}</tr>" for pan in PANS)
    return f"<h1>Pans</h1><table id={name}><thead><tr>{heads}</tr></thead><tbody>{rows}</tbody></table>"


@pytest.fixture(scope="module")
def desk(workshop):
    desk = Desk(workshop)
    with desk.agent, desk.operator:
        yield desk


@pytest.mark.slow
def test_moved_columns_are_mended_once_a_person_agrees(desk, cli, make_site):
    site = make_site({"/": table([0, 1, 2])})
    desk.save(
        "stock",
        site,
        ("goto", site.url()),
        ("extract", "#stock tbody tr", "name=td:nth-child(1)", "price=td:nth-child(3)"),
    )
    before, wanted = desk.script("stock"), desk.agent.run("stock").json()

    site.pages["/"] = table([0, 2, 1])
    ran = desk.agent.run("stock", check=False)
    assert ran.exit_code == 1
    assert "the field price stands under" in ran.run.failure.message
    said = cli("repair", "stock").ok()
    assert "extract price: td:nth-child(3)" in said.out
    assert '+    result = browse.extract("#stock tbody tr"' in said.err or '+        {"name"' in said.err
    assert desk.script("stock") == before

    desk.answer(said.out.split()[-1])
    assert desk.script("stock") == before.replace("td:nth-child(3)", ":scope > td:nth-of-type(2)")
    assert desk.agent.run("stock").json() == desk.agent.run("stock", replay=True).json() == wanted


@pytest.mark.slow
def test_a_removed_column_is_not_taken_for_its_neighbour(desk, make_site):
    site = make_site({"/": table([0, 1, 2])})
    desk.save("origins", site, ("goto", site.url()), ("extract", "#stock tbody tr", "place=td:nth-child(2)"))
    assert desk.agent.repair("origins").state == pb.REPAIR_STATE_NOT_BROKEN
    site.pages["/"] = table([0, 2])
    repair = desk.agent.repair("origins")
    assert (repair.state, repair.proposal_id) == (pb.REPAIR_STATE_NOT_MENDED, "")
    assert [(one.use, bool(one.candidates)) for one in repair.selectors] == [("extract place", True)]


@pytest.mark.slow
def test_with_no_clear_winner_no_candidate_is_tried(desk, cli, make_site):
    site = make_site(
        {"/": "<a href=/report>Report</a>", "/report": table([0]), "/a": table([0]), "/b": table([0])}
    )
    desk.save(
        "report", site, ("goto", site.url()), ("click", "text=Report"), ("extract", "tbody tr", "name=td")
    )
    site.pages["/"] = "<a href=/a>Daily report</a> <a href=/b>Yearly report</a>"
    done = cli("repair", "report")
    assert done.code == 1
    assert "Daily report" in done.out
    assert "Yearly report" in done.out
    assert not site.hits("/a") + site.hits("/b")


def notes_site(make_site):
    fields = "<input name=user><input name=password type=password>"

    def sign_in(request):
        if request.method == "GET":
            return f"<form method=post>{fields}<button>Log in</button></form>"
        assert request.form["password"] == PASSWORD
        return redirect("/new", **{"Set-Cookie": "in=1"})

    return make_site(
        {"/login": sign_in, "/notes": redirect("/done"), "/other": redirect("/done"), "/done": table([0])}
    )


def note_form(button, action="/notes"):
    return f"<form method=post action={action}><input id=title name=title>{button}</form>"


@pytest.mark.slow
def test_a_flow_that_writes_is_proved_up_to_its_held_request(desk, workshop, make_site):
    site = notes_site(make_site)
    site.pages["/new"] = note_form("<button id=send name=go>Publish</button>")
    desk.save(
        "note",
        site,
        ("goto", site.url("/login")),
        ("fill", "[name=user]", "maria"),
        ("fill", "[name=password]", PASSWORD),
        ("click", "button"),
        ("fill", "#title", "Buy milk"),
        ("click", "#send"),
        ("extract", "tbody tr", "name=td"),
        params=["title=Buy milk"],
    )
    secret = SetSecretRequest(name="note-password", value=PASSWORD, hosts=[f"{site.host}:{site.port}"])
    desk.operator.stub(SecretServiceStub).SetSecret(secret)
    trust, skill = desk.operator.stub(TrustServiceStub), SkillRef(name="note")
    digest = trust.GetTrust(GetTrustRequest(skill=skill)).digest
    trust.SetTrust(SetTrustRequest(digest=digest, name="note", approved=True, guard=True))
    desk.agent.run("note", args={"title": "Declared"}, on_event=desk.say_yes)
    assert len(site.hits("/notes")) == 2

    site.pages["/new"] = note_form("<button id=post name=go>Publish</button>", "/other")
    repair = desk.agent.repair("note")
    assert repair.state == pb.REPAIR_STATE_NOT_MENDED
    assert "/other was held, and is not the recorded request" in repair.findings[0].problem

    site.pages["/new"] = note_form("<button id=post name=go>Publish now</button>")
    repair = desk.agent.repair("note", args={"title": "Other words"})
    assert repair.state == pb.REPAIR_STATE_MENDED, repair
    assert "matches the recorded request" in repair.proof[0]
    assert repair.unproved[-1].startswith("step 7, extract")
    assert (len(site.hits("/notes")), site.hits("/other")) == (2, [])

    desk.answer(repair.proposal_id)
    after = trust.GetTrust(GetTrustRequest(skill=skill))
    assert (after.digest, after.approved, after.guarded) == (repair.review.digest, True, True)
    desk.agent.run("note", args={"title": "Mended"}, on_event=desk.say_yes)
    assert site.hits("/notes")[-1].form["title"] == "Mended"


@pytest.mark.slow
def test_a_link_that_the_gate_held_is_never_followed_even_under_a_milder_name(desk, make_site):
    site = make_site({"/": "<a id=old href=/drop>Delete all</a>", "/drop": table([0])})
    desk.save("dropper", site, ("goto", site.url()), ("click", "#old"), ("extract", "tbody tr", "name=td"))
    assert len(site.hits("/drop")) == 1
    site.pages["/"] = "<a id=new href=/drop>Start afresh</a>"
    repair = desk.agent.repair("dropper")
    assert repair.state == pb.REPAIR_STATE_MENDED, repair
    assert repair.unproved[0] == "step 2, click #old"
    assert len(site.hits("/drop")) == 1


@pytest.mark.slow
def test_a_typescript_skill_in_a_project_is_mended_at_a_terminal(cli, make_site):
    site = make_site({"/": table([0, 1, 2]) + "<p>Total: <b id=sum>133.60</b>"})
    folder = cli.cwd / ".skillcell/skills/by-hand"
    sdk_path, sdk = sdk_file("typescript")
    (folder / sdk_path).parent.mkdir(parents=True)
    (folder / sdk_path).write_bytes(sdk)
    (folder / "SKILL.md").write_text(f"---\nhost: {site.host}\naccess: read\n---\nPans.\n")
    (folder / "script.ts").write_text(
        f"""import {{ browse, emit }} from "./{sdk_path}";
        const TOTAL = '#sum'; // was "#sum"
        await browse.goto({json.dumps(site.url())});
        const pans = await browse.extract(`#stock tbody tr`, {{ name: "td" }});
        await emit({{ pans, total: await browse.text(TOTAL) }});"""
    )
    cli("check", "by-hand", "--update").ok()
    wanted = cli("run", "by-hand").json()
    site.pages["/"] = table([0, 1, 2], "goods") + "<p>Total: <b class=amount>133.60</b>"
    assert "skillcell repair by-hand" in cli("run", "by-hand").err
    assert "by-hand: mended (project)" in cli.as_person("repair", "by-hand", "--yes").ok().out
    assert 'const TOTAL = "b.amount"; // was "#sum"' in (folder / "script.ts").read_text()
    assert cli("run", "by-hand").json() == wanted


@pytest.mark.slow
async def test_repair_from_the_console_and_over_mcp(desk, workshop, cli, make_site, open_tab):
    site = make_site({"/": table([0, 1, 2])})
    desk.save("shelf", site, ("goto", site.url()), ("extract", "#stock tbody tr", "price=td:nth-child(3)"))
    site.pages["/"] = table([0, 1])
    failed, console = desk.agent.run("shelf", check=False), WebConsole(workshop)
    assert "skillcell repair shelf" in failed.run.failure.hint
    page = await open_tab(console.link())
    await page.get_by_role("link", name="Runs").click()
    await page.locator(f'a[href="#run/{failed.run.id}"]').click()
    await page.get_by_role("button", name="Try to repair").click()
    await expect(page.locator(".repair")).to_contain_text("It cannot be mended")

    site.pages["/"] = table([2, 0])
    async with connect(cli) as agent:
        assert (await agent.done("repair_skill", name="shelf"))["state"] == "mended"
    await page.get_by_role("button", name="Try to repair").click()
    await expect(page.locator(".repair .good")).to_contain_text("td:nth-of-type(1)")
    await page.get_by_role("button", name="Approve").click()
    await page.wait_for_url("**/#approvals")
    assert desk.agent.run("shelf").json()["items"][0] == {"price": "31.50"}
