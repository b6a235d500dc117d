"""A handoff from end to end: at a terminal, in the console and over MCP."""

import asyncio
import zipfile

import pytest
from playwright.async_api import expect

from skillcell.v1.console_pb2 import ViewInput
from tests.support.cli import cli_for, write_skill
from tests.support.console import until_asked
from tests.support.mcp import connect
from tests.support.person import LivePerson
from tests.support.service import eventually, skill
from tests.support.site import Response, redirect

ANSWER = "purple-otter"
FORM = """<h1>Are you human?</h1><form method=post action=/pass><input name=word autofocus
style="position: fixed; left: 30%; top: 40%; width: 40%; height: 20%"></form>"""

pytestmark = pytest.mark.slow


@pytest.fixture
def walled(make_site):
    wall = Response(FORM, 403, {"cf-mitigated": "challenge"})
    passed = redirect("/", **{"Set-Cookie": "passed=1"})
    return make_site({"/": lambda got: "<li>Shoes</li>" if got.headers["Cookie"] else wall, "/pass": passed})


def script(site, middle="from _lib.browse_client import browse; browse.handoff('Pass <b>the</b> check')"):
    return f"do('goto', {site.url()!r}); {middle}; print(json.dumps(do('text')))"


def pass_the_wall(service, asked, site):
    person = LivePerson(service, asked)
    person.sees(site.url())
    person.clicks((640, 360))
    person.does(ViewInput(text=ANSWER), ViewInput(key="Enter"))
    eventually(lambda: len(site.hits("/")) > 1)
    assert site.hits("/pass")[0].form == {"word": ANSWER}
    return person


def test_a_run_at_a_terminal_its_replay_and_a_run_with_nobody(service, walled, tmp_path):
    cli = cli_for(service, tmp_path)
    name = write_skill(cli, script(walled), front="access: read\nwrites: []")
    with cli.terminal(
        "run", name, "--record", tmp_path / "run.har", "--trace", tmp_path / "t.zip"
    ) as terminal:
        asked = terminal.expect(r"(?s)skillcell deny (\w+).*message: +Pass.*console: +http.*Done\?")[1]
        pass_the_wall(service, asked, walled)
        terminal.type("\n")
        assert terminal.finish().json() == "Shoes"
    requests = zipfile.Path(tmp_path / "t.zip", "trace.network").read_text()
    assert walled.url() in requests
    assert "/pass" not in requests
    assert "sent (person)" in cli("logs").ok().out
    for file in [tmp_path / "run.har", service.home / "test-server.log", *service.home.glob("skillcell.db*")]:
        assert ANSWER.encode() not in file.read_bytes()
    assert cli("run", name, "--har", tmp_path / "run.har").json() == "Shoes"
    assert service.run(skill(script(walled)), unattended=True).ending == (3, "APPROVAL_NEEDED")
    swallowing = skill(f"do('goto', {walled.url()!r}); print('[]')")
    assert service.run(swallowing).ending == (3, "BOT_WALL")


async def test_a_person_finishes_in_the_console(console, service, walled, open_tab):
    ran, asked = await asyncio.to_thread(until_asked, service, skill(script(walled)))
    page = await open_tab(console.link())
    await page.locator(f'[data-id="{asked}"]').get_by_role("link", name="Open the live view").click()
    await expect(page.locator("h1")).to_contain_text("Pass <b>the</b> check")
    await expect(page.locator(".location")).to_have_text(walled.url())
    await page.get_by_role("img", name="The page").click()
    await page.keyboard.type(ANSWER)
    await page.keyboard.press("Enter")
    await asyncio.to_thread(eventually, lambda: len(walled.hits("/")) > 1)
    await page.get_by_role("button", name="Done, go on").click()
    await expect(page.locator("main")).to_contain_text("Thank you")
    assert ran.finish().json == "Shoes"


async def test_an_agent_hands_off_and_saves_a_skill_that_does_too(service, walled, tmp_path):
    async with connect(cli_for(service, tmp_path)) as agent:
        await agent.done("browse_open", hosts=[walled.host], read_only=True)
        await agent.browse("goto", walled.url())
        pending = (await agent.call("browse", command="handoff", args=["Pass the check"]))["pending"]
        assert (pending["waiting_for"], pending["details"]["kind"]) == ("person", "handoff")
        (await asyncio.to_thread(pass_the_wall, service, pending["details"]["id"], walled)).answers(yes=True)
        assert "Resumed at" in await agent.done("resume", handle=pending["handle"])
        await agent.browse("extract", "li", "name=")
        saved = await agent.done("skillify", name="walled-shoes", project=True)
    assert 'browse.handoff("Pass the check")' in saved["script"]
    assert ANSWER not in str(saved)
