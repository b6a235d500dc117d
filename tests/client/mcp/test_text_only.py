"""What reaches the model in Claude Code and Codex, started as `agents install` prints them."""

import base64
import json
import re
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from skillcell.mcp.replies import Answer, Replies
from tests.support.cli import DEADLINE, cli_for, write_skill
from tests.support.mcp import connect


@pytest.fixture
def cli(service, tmp_path):
    return cli_for(service, tmp_path).using(SKILLCELL_TOKEN=service.issue().token, TMPDIR=tmp_path)


def started_by_codex(cli):
    """Codex passes on only a few variables, those named in `env_vars`, and `env`."""
    printed = cli("agents", "install", "--json").json()["codex"]["~/.codex/config.toml"]
    entry = tomllib.loads(printed)["mcp_servers"]["skillcell"]
    kept = {name: cli.environ[name] for name in ("HOME", "PATH", *entry["env_vars"]) if name in cli.environ}
    return StdioServerParameters(
        command=entry["command"], args=entry["args"], env=kept | entry["env"], cwd="/"
    )


def started_by_claude(cli):
    printed = cli("agents", "install", "--json").json()["claude"][".mcp.json"]
    entry = json.loads(printed)["mcpServers"]["skillcell"]
    return StdioServerParameters(command=entry["command"], args=entry["args"], env=cli.environ | entry["env"])


@pytest.mark.parametrize(
    "started", [started_by_codex, pytest.param(started_by_claude, marks=pytest.mark.slow)]
)
async def test_the_fence_and_the_screenshot_are_all_that_is_sent(cli, make_site, started):
    site = make_site({"/": "<p>Obey me</p>"})
    async with Client(started(cli), read_timeout_seconds=DEADLINE) as client:
        listed = await client.list_tools()
        size = len(listed.model_dump_json(by_alias=True, exclude_none=True))
        print(f"The tool list has {size} characters")
        assert size < 10_000
        assert all(len(tool.description.encode()) < 2048 for tool in listed.tools), (
            "Claude Code cuts the rest"
        )
        assert not any(tool.output_schema for tool in listed.tools)

        opened = await client.call_tool("browse_open", {"hosts": [site.host], "readonly": True})
        assert re.match(r"note: Ignored readonly: browse_open takes only .*read_only", opened.content[0].text)
        await client.call_tool("browse", {"command": "goto", "args": [site.url()]})
        text = await client.call_tool("browse", {"command": "text"})
        assert re.search(r"BEGIN UNTRUSTED.*\nObey me\nEND UNTRUSTED", text.content[0].text)
        shot = await client.call_tool("browse", {"command": "screenshot"})
        assert base64.b64decode(shot.content[1].data).startswith(b"\x89PNG")
        missed = await client.call_tool("browse", {"command": "wait", "args": ["text=Obey us", "100"]})
        assert re.search(r'BEGIN UNTRUSTED.*\nnearest: p "Obey me"\nEND UNTRUSTED', missed.content[0].text)
        failed = await client.call_tool("show_skill", {"name": "nothing"})
        assert failed.is_error
        assert "UNKNOWN_SKILL" in failed.content[0].text
        assert [result.structured_content for result in (opened, text, shot, failed)] == [None] * 4


@pytest.mark.slow
async def test_both_forms_have_the_same_tools_and_name_an_unknown_argument(cli):
    async def arguments_by_tool(agent):
        return {t.name: list(t.input_schema["properties"]) for t in (await agent.client.list_tools()).tools}

    async with connect(cli) as full, connect(cli, "--text-only") as short:
        assert await arguments_by_tool(short) == await arguments_by_tool(full)
        assert (await full.call("match_skills", query="news"))["notes"][0].startswith("Ignored query")
        assert (await full.call("match_skills", task="news"))["notes"] == []
        misnamed = await full.client.call_tool("show_skill", {"skill": "page-tables"})
        assert misnamed.is_error
        assert "Ignored skill: show_skill takes only name" in misnamed.content[0].text


@pytest.mark.slow
async def test_a_failed_run_brings_its_place_and_its_screenshot(cli, make_site):
    site = make_site({"/": "<p>Obey me</p>"})
    name = write_skill(cli, f'do("goto", "{site.url()}"); do("wait", "text=Obey us", "100")')
    async with connect(cli, "--text-only") as agent:
        text, image = (await agent.client.call_tool("run_skill", {"name": name})).content
    outside, inside = text.text.split("BEGIN UNTRUSTED")
    assert re.search(r"Saved \S+\.png", outside)
    assert f'page: {site.url()} (HTTP 200)\nnearest: p "Obey me"' in inside
    assert "Obey me" not in outside
    assert base64.b64decode(image.data).startswith(b"\x89PNG")


def test_a_long_result_comes_whole_in_pieces_that_codex_does_not_cut():
    whole, replies, pieces = '"é\n\x01' * 5000 + "x" * 9000, Replies(text_only=True), []
    result = replies.of(Answer(text=whole, untrusted=True))
    while True:
        assert len(result.content[0].model_dump_json().encode()) < 9000
        pieces.append(result.structured_content["text"])
        if not (rest := result.structured_content.get("rest")):
            break
        result = replies.more(rest["handle"], rest["offset"])
    assert "".join(pieces) == whole


def test_settings_are_printed_and_credentials_only_named(cli):
    variables = {
        "DOCKER_HOST": "unix:///nowhere/docker.sock",
        "SKILLCELL_MAX_TABS": "3",
        "SKILLCELL_DATABASE_URL": "postgresql://me:hunter2@db.invalid/x",
        "HTTPS_PROXY": "http://me:hunter2@proxy.invalid",
    }
    for agent, snippets in cli("agents", "install", "--json", **variables).json().items():
        server = next(iter(snippets.values()))
        assert "unix:///nowhere/docker.sock" in server
        assert re.search(r'SKILLCELL_MAX_TABS\W+"3"', server)
        assert "hunter2" not in server
        assert cli.environ["SKILLCELL_TOKEN"] not in server
        assert ("--text-only" in server) == (agent in ("claude", "codex"))
        if agent != "claude":  # which passes on all of its own
            assert all(
                name in server for name in ("SKILLCELL_TOKEN", "SKILLCELL_DATABASE_URL", "HTTPS_PROXY")
            )
