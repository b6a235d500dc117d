"""skillify beyond the plain loop, through the command line."""

import json

import pytest

from tests.server.authoring.agents import CliAgent
from tests.server.authoring.sites import PASSWORD, SESSION, Billing, Books, Catalogue
from tests.support.site import Response


@pytest.mark.slow
def test_it_takes_only_the_callers_own_browse_and_the_operator_any(cli, make_site, workshop):
    refused = cli("skillify", "pans")
    assert (refused.code, "browse open" in refused.err) == (2, True)
    site = make_site(Catalogue().pages)
    agent = CliAgent(cli.using(SKILLCELL_TOKEN=workshop.issue(subject="explorer").token))
    agent.open(site.host, "List the pans")
    agent.browse("goto", site.url("/"))
    assert agent.cli("browse", "click", "#none >> >>").code
    assert "only looked around" in agent.cli("skillify", "pans").err
    agent.browse("goto", site.url("/list"))
    agent.browse("click", agent.ref("link", "Next"))
    agent.browse("extract", "li", "name=a")
    agent.close()

    assert "no browse" in cli("skillify", "pans").err
    narrow = workshop.issue(subject="explorer", hosts=["example.com"]).token
    assert cli("skillify", "pans", SKILLCELL_TOKEN=narrow).code == 3
    assert cli.as_person("skillify", "--steps").ok().out.splitlines()[5].split()[:2] == ["5", "extract"]
    assert "installed" in cli.as_person("skillify", "pans", "--from", 5, "--project", "--yes").ok().out
    folder = cli.cwd / ".skillcell/skills/pans"
    assert "description: List the pans\n" in (folder / "SKILL.md").read_text()
    assert "access: read\n" in (folder / "SKILL.md").read_text()
    assert cli("run", "pans").json()["items"] == [{"name": "Pan 3"}, {"name": "Pan 4"}]

    script = folder / "script.py"
    script.write_text(script.read_text().replace('"name"', '"title"'))
    assert "test_it_extracts_the_recorded_fields" in (failed := cli("test", "pans")).err
    assert failed.code == 1


@pytest.mark.slow
def test_a_password_becomes_a_secret(cli, make_site):
    billing = Billing()
    site = make_site(billing.pages)
    agent = CliAgent(cli)
    agent.open(site.host)
    agent.browse("goto", site.url("/invoices?year=2024"))
    agent.browse("fill", agent.ref("textbox", "User"), "ana")
    agent.browse("press", "Tab")
    agent.browse("type", PASSWORD)
    agent.browse("press", "Enter")
    agent.browse("extract", "tbody tr", "number=td")
    saved = cli.as_person("skillify", "bills", "--project", "--yes").ok()
    agent.close()
    assert "skillcell secret set bills-password --host 127.0.0.1" in saved.err
    for file in (cli.cwd / ".skillcell/skills/bills").rglob("*.*"):
        assert PASSWORD not in file.read_text()
        assert SESSION not in file.read_text()

    with cli.terminal("secret", "set", "bills-password", "--host", site.host) as terminal:
        terminal.expect(": $")
        terminal.type(f"{PASSWORD}\n")
        terminal.finish().ok()
    billing.invoices["2024"] = [("A-9", "1")]
    assert cli("run", "bills").json()["items"] == [{"number": "A-9"}]
    billing.password = "changed"
    assert cli("check", "bills", "--allow-write").out.startswith("bills: signed out")


@pytest.mark.slow
def test_tabs_frames_files_and_a_row_chosen_by_its_text(cli, make_site):
    rows = (f'<tr><td>{n}<td><a href="/user?n={n}" target="_blank">Open</a>' for n in ("Ana", "Rui"))
    files = make_site(
        {"/r.csv": Response("a,b", headers={"Content-Type": "text/csv"})}, name="files.localhost"
    )
    site = make_site(
        {
            "/": f'<input type="file"><table>{"".join(rows)}</table><a href="{files.url("/r.csv")}">CSV</a>',
            "/user": lambda request: f'<iframe src="/card?n={request.query["n"]}"></iframe>',
            "/card": lambda request: f"<p>Card of {request.query['n']}</p>",
        }
    )
    (cli.cwd / "up.txt").write_text("hello")
    agent = CliAgent(cli)
    cli("browse", "open", "--host", site.host, "--host", files.host).ok()
    agent.browse("goto", site.url())
    agent.browse("upload", "input", "up.txt")
    agent.browse("download", agent.ref("link", "CSV"), "first.csv")
    agent.browse("click", agent.ref("link", "Open"))
    agent.browse("tab", "2")
    agent.browse("frame", "iframe")
    agent.browse("extract", "p", "text=")
    cli("skillify", "cards", "--param", "who=Ana", "--out", ".").ok()
    agent.close()
    output = cli("run", "./cards", "--arg", "who=Rui", "--input", "up.txt", "--out", "out").json()
    assert (output["items"], (cli.cwd / "out/first.csv").read_text()) == ([{"text": "Card of Rui"}], "a,b")


@pytest.mark.slow
def test_a_detour_stays_when_the_answer_depends_on_it(cli, make_site):
    site = make_site(
        {
            "/door": Response("in", headers={"Set-Cookie": "seen=1"}),
            "/unit": "<script>localStorage.unit = 'kg'</script>",
            "/": lambda request: (
                "<p><script>document.write(localStorage.unit)</script>" + request.headers.get("Cookie", "")
            ),
        }
    )
    agent = CliAgent(cli)
    agent.open(site.host)
    for path in ("/door", "/unit", "/"):
        agent.browse("goto", site.url(path))
    agent.browse("extract", "p", "text=")
    cli("skillify", "weights", "--out", "drafts").ok()
    agent.close()
    assert cli("run", "drafts/weights").json()["items"] == [{"text": "kgseen=1"}]


def test_what_a_replay_cannot_repeat_is_not_saved(cli, make_site):
    site = make_site({"/": "<p><script>document.write(Math.random())</script>"})
    agent = CliAgent(cli)
    agent.open(site.host)
    agent.browse("goto", site.url())
    agent.browse("extract", "p", "luck=")
    refused = cli.as_person("skillify", "dice", "--project", "--yes")
    agent.close()
    assert (refused.code, "items[0].luck was" in refused.err) == (1, True)
    assert not (cli.cwd / ".skillcell/skills/dice").exists()


@pytest.mark.slow
def test_a_hostile_name_on_a_page_and_a_page_seen_twice(cli, make_site):
    name = "Go\"]'); import os; os._exit(9) # {x} \\"
    visits = iter(range(100))
    site = make_site({**Books().pages, "/": lambda _: f'<i>{next(visits)}</i><a href="#go">{name}</a>'})
    agent = CliAgent(cli)
    agent.open(site.host)
    agent.browse("goto", site.url())
    agent.browse("goto", site.url())
    agent.browse("snapshot", "-i")
    agent.browse("click", "@e1")
    agent.browse("extract", "body", "visit=i")
    cli("skillify", "twice", "--out", ".").ok()
    agent.close()
    assert (cli.cwd / "twice/script.py").read_text().count("goto") == 1
    assert json.loads(cli("run", "./twice", "--replay").ok().out)["items"] == [{"visit": "1"}]
