import asyncio
import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.mcp.replies import PIECE_BYTES, Answer, Replies, parsed
from tests.support.cli import cli_for, write_skill
from tests.support.mcp import connect
from tests.support.service import eventually

SHOP = """<ul><li>Kettle<li>Mug</ul><input type=file id=f>
<form method=post action=/pay><button id=pay>Pay</button></form>"""


@pytest.fixture
def cli(service, tmp_path):
    return cli_for(service, tmp_path).using(SKILLCELL_TOKEN=service.issue().token, TMPDIR=tmp_path)


@pytest.mark.slow
async def test_an_agent_finds_runs_and_proposes_skills(cli):
    write_skill(cli, 'print(json.dumps({"n": ARGS["n"], "pad": "é" * int(ARGS["n"])}))', name="padder")
    write_skill(cli, 'sys.exit("it broke")', name="breaker")
    async with connect(cli, mode="legacy") as agent:
        tools = (await agent.client.list_tools()).tools
        assert all(tool.description and tool.output_schema for tool in tools)
        assert not any("approve" in tool.name for tool in tools)

        found = await agent.done("match_skills", task="top stories on hacker news")
        assert found[0]["name"] == "hackernews-frontpage"
        assert await agent.done("match_skills", task="bake sourdough") == []
        assert "A skill for a test" in (await agent.done("show_skill", name="padder"))["skill_md"]

        progress = []

        async def heard(_done, _total, message):
            progress.append(message)

        arguments = {"name": "hackernews-frontpage", "replay": True}
        result = await agent.client.call_tool("run_skill", arguments, progress_callback=heard)
        assert "(bundled)" in "".join(progress)
        assert "BEGIN UNTRUSTED" in result.content[0].text
        assert result.structured_content["data"]["count"] == 30

        reply = await agent.call("run_skill", name="padder", args={"n": 30_000})
        text = reply["text"]
        while rest := reply.get("rest"):
            reply = await agent.call("read_more", handle=rest["handle"], offset=rest["offset"])
            text += reply["text"]
        assert json.loads(text) == {"n": "30000", "pad": "é" * 30_000}

        failed = await agent.client.call_tool("run_skill", {"name": "breaker"})
        assert failed.is_error
        assert failed.structured_content["error"]["reason"] == "SCRIPT_FAILED"
        assert "it broke" in failed.content[0].text

        (cli.cwd / ".skillcell/skills/padder").rename(cli.cwd / "padder")
        proposal = await agent.done("propose_skill", folder="./padder", project=True)
        assert (await agent.call("show_skill", name="padder"))["error"]["reason"] == "UNKNOWN_SKILL"
        for answer, code in (("no", 3), ("yes", 0)):
            with cli.terminal("approve", proposal["proposal_id"], SKILLCELL_TOKEN=None) as terminal:
                terminal.expect(r"(?s)127\.0\.0\.1.*Install padder\?")
                terminal.type(f"{answer}\n")
                assert terminal.finish().code == code
        assert (await agent.done("show_skill", name="padder"))["tier"] == "project"


@pytest.mark.slow
async def test_a_browse_is_the_connections_own_and_waits_for_a_person(cli, service, make_site, tmp_path):
    shop = make_site({"/": SHOP, "/pay": "paid"})
    (cli.cwd / "link.txt").symlink_to(service.home / "operator.token")
    (cli.cwd / ".env").write_text("KEY=1")
    (cli.cwd / "mine.txt").write_text("mine")
    async with connect(cli) as agent, connect(cli) as other:
        browse_id = (await agent.done("browse_open", hosts=[shop.host]))["browse_id"]
        assert (await other.call("browse", command="url", browse_id=browse_id))["status"] == "failed"
        assert cli("browse", "url").code == 2

        await agent.browse("goto", shop.url())
        assert (await agent.browse("extract", "ul", "first=li"))["items"] == [{"first": "Kettle"}]
        shot = await agent.client.call_tool("browse", {"command": "screenshot"})
        assert base64.b64decode(shot.content[1].data).startswith(b"\x89PNG")

        await agent.browse("upload", "#f", "mine.txt")
        for path in ("link.txt", ".env", str(service.home / "operator.token")):
            refused = await agent.call("browse", command="upload", args=["#f", path])
            assert "may not be sent" in refused["error"]["message"]

        given_up = (await agent.call("browse", command="click", args=["#pay"]))["pending"]
        assert (await agent.call("resume", handle=given_up["handle"], cancel=True))["error"][
            "reason"
        ] == "CANCELLED"
        pending = (await agent.call("browse", command="click", args=["#pay"]))["pending"]
        assert (pending["waiting_for"], pending["details"]["name"]) == ("person", "Pay")
        assert (await agent.call("resume", handle=pending["handle"], wait_seconds=0))["status"] == "pending"
        assert not shop.hits("/pay")
        cli.as_person("approve", pending["details"]["id"], SKILLCELL_TOKEN=None).ok()
        assert "Clicked" in await agent.done("resume", handle=pending["handle"])
        assert len(shop.hits("/pay")) == 1

        await agent.done("browse_open")
        assert "browse_id" in (await agent.call("browse", command="url"))["error"]["hint"]
    await asyncio.to_thread(eventually, lambda: cli("browse", "list", "--json").json() == [])


@pytest.mark.slow
async def test_a_closed_browse_becomes_a_skill_once_a_person_agrees(cli, make_site):
    site = make_site({"/find": lambda request: f"<ul><li><b>{request.query['q']} 1</b></ul>"})
    async with connect(cli) as agent:
        assert (await agent.call("skillify", name="finder"))["error"]["reason"] == "NOT_FOUND"
        await agent.done("browse_open", hosts=[site.host], read_only=True)
        await agent.browse("goto", site.url("/find?q=kettle"))
        await agent.browse("extract", "li", "name=b")
        await agent.done("browse_close")
        saved = await agent.done("skillify", name="finder", params={"q": "kettle"}, project=True)
        assert "extract" in saved["script"]
        cli.as_person("approve", saved["proposal_id"], "--yes", SKILLCELL_TOKEN=None).ok()
        assert (await agent.done("run_skill", name="finder", args={"q": "mug"}))["items"] == [
            {"name": "mug 1"}
        ]


def test_it_refuses_an_operators_token(cli, service):
    done = cli("mcp", SKILLCELL_TOKEN=service.token("operator"))
    assert (done.code, done.out) == (3, "")


@given(st.text(min_size=1, max_size=8), st.integers(1, 12_000))
def test_the_pieces_of_a_long_reply_fit_and_add_up(unit, times):
    replies = Replies()
    pieces = [replies.of(Answer(text=unit * times)).structured_content]
    while rest := pieces[-1].get("rest"):
        pieces.append(replies.more(rest["handle"], rest["offset"]).structured_content)
    assert "".join(piece["text"] for piece in pieces) == unit * times
    assert all(len(piece["text"].encode()) <= PIECE_BYTES for piece in pieces)


@pytest.mark.parametrize(
    "document",
    ["null", "[]", "0", '"\\ud800"', "1e999", "9" * 60, *("[" * n + "]" * n for n in (150, 199, 400))],
    ids=range(9),
)
def test_any_json_document_arrives_unchanged(document):
    result = Replies().of(parsed(document))
    reply = type(result).model_validate_json(result.model_dump_json()).structured_content
    assert (reply["data"] if "data" in reply else json.loads(reply["text"])) == json.loads(document)


@pytest.mark.slow
async def test_scripts_and_fetch_are_offered_and_their_writes_wait_for_the_user(cli, service, make_site):
    site = make_site({"/": "<title>Notes</title>", "/notes": "kept"})
    (cli.cwd / "title.js").write_text("document.title")
    token = service.issue(scopes=["read", "write", "script"]).token
    async with connect(cli.using(SKILLCELL_TOKEN=token)) as agent:
        described = next(tool for tool in (await agent.client.list_tools()).tools if tool.name == "browse")
        assert all(usage in described.description for usage in ("fetch URL", "js CODE", "eval FILE"))
        await agent.done("browse_open", hosts=[site.host])
        await agent.browse("goto", site.url())
        assert (await agent.browse("fetch", site.url("/")))["status"] == 200
        assert "Notes" in await agent.browse("eval", "title.js")

        script = "fetch('/notes', {method: 'POST', body: 'private words'}).then(reply => reply.text())"
        pending = (await agent.call("browse", command="js", args=[script]))["pending"]
        assert f"POST {site.url('/notes')}" in pending["message"]
        assert "--until-closed" in pending["message"]
        assert "private words" not in json.dumps(pending)
        assert not site.hits("/notes")
        cli.as_person("approve", pending["details"]["id"], "--until-closed", SKILLCELL_TOKEN=None).ok()
        assert "kept" in await agent.done("resume", handle=pending["handle"])
        assert (await agent.browse("fetch", site.url("/notes"), "--method", "POST"))["status"] == 200
        assert len(site.hits("/notes")) == 2
