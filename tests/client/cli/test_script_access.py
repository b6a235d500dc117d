"""`access: script` and `fetch`, through a real server, its cells the command line and MCP."""

import json
from importlib.resources import files

import pytest

from skillcell.v1.common_pb2 import File, SkillRef
from skillcell.v1.profile_pb2 import ImportProfileRequest
from skillcell.v1.profile_pb2_grpc import ProfileServiceStub
from tests.support.mcp import connect
from tests.support.service import skill
from tests.support.site import Response

PLANT = """
from _lib.browse_client import browse
browse.goto(ARGS["site"])
seen = browse.js("document.cookie + ' ' + localStorage.work")
browse.js("await fetch('/renew'); document.cookie = 'planted=1'; localStorage.work = 'left'")
saved = browse.fetch(ARGS["site"] + "save", headers={"X-Why": "test"}, body="a=1")
print(json.dumps([seen, saved["status"]]))
"""
SWALLOW = """
do("goto", ARGS["site"])
call("js", "void fetch('/delete', {method: 'POST'})")
print("{}")
"""
TYPESCRIPT = b"""
import { browse } from './_lib/browse-client';
await browse.goto('SITE');
const saved = await browse.fetch('SITEsave', { method: 'PUT', headers: { 'X-Why': 'a:b' }, body: '--n' });
console.log(JSON.stringify([await browse.js('6 * 7'), saved.status, saved.body]));
"""


@pytest.mark.slow
def test_a_script_sends_only_what_is_declared_and_leaves_nothing_in_the_profile(service, cli, make_site):
    renew = Response(headers={"Set-Cookie": "id=2"})
    site = make_site({"/": "<p>Signed in", "/save": "", "/renew": renew}, name="scripted.localhost")
    cookies = json.dumps([{"name": "id", "value": "1", "domain": site.host, "path": "/"}]).encode()
    importing = ImportProfileRequest(slot="scripted", file=File(content=cookies))
    ProfileServiceStub(service.channel).ImportProfile(importing, metadata=service.operator())

    def run(script):
        front = f"access: script\nwrites: [POST /save]\nlogin: {site.url()}"
        service.trust(ref := skill(script, host=site.host, front=front))
        return service.run(ref, args=[f"site={site.url()}"], slot="scripted", unattended=True)

    assert run(PLANT).json == ["id=1 undefined", 200]
    assert run(PLANT).json == ["id=2 undefined", 200]
    refused = run(SWALLOW)
    assert (refused.ending[0], site.hits("/delete")) == (3, [])
    assert "POST /delete" in refused.result.run.failure.hint
    assert service.get_run(refused.id).commands[-1].reason == refused.ending[1]

    browse = cli("browse", "open", "--unattended", "--host", site.host).ok().out.strip()
    assert '"status": 200' in cli("browse", "--id", browse, "fetch", site.url()).ok().out
    assert cli("browse", "--id", browse, "fetch", site.url("/save"), "--body", "a=1").code == 3
    cli("browse", "close", browse).ok()
    assert len(site.hits("/save")) == 2


@pytest.mark.slow
async def test_typescript_and_mcp_have_fetch_and_js(service, cli, make_site):
    site = make_site({"/": "<p>Hi", "/save": "saved"})
    contents = {
        "SKILL.md": f"---\nhost: {site.host}\naccess: script\nwrites: [PUT /save]\n---\nSaves.\n".encode(),
        "script.ts": TYPESCRIPT.replace(b"SITE", site.url().encode()),
        "_lib/browse-client.ts": (files("skillcell") / "sdk/browse-client.ts").read_bytes(),
    }
    service.trust(ref := SkillRef(name="typed", files=[File(path=p, content=c) for p, c in contents.items()]))
    assert service.run(ref, unattended=True).json == ["42", 200, "saved"]
    assert [(one.headers["X-Why"], one.body) for one in site.hits("/save")] == [("a:b", b"--n")]

    async with connect(cli.using(SKILLCELL_TOKEN=service.issue().token)) as agent:
        await agent.done("browse_open", hosts=[site.host])
        assert (await agent.browse("fetch", site.url()))["body"] == "<p>Hi"
        held = (await agent.call("browse", command="fetch", args=[site.url("/save"), "--body", "a=1"]))[
            "pending"
        ]
        assert len(site.hits("/save")) == 1
        cli.as_person("approve", held["details"]["id"], SKILLCELL_TOKEN=None).ok()
        assert (await agent.done("resume", handle=held["handle"]))["body"] == "saved"
        assert len(site.hits("/save")) == 2
        refused = await agent.call("browse", command="js", args=["6 * 7"])
        assert refused["error"]["reason"] == "COMMAND_NOT_ALLOWED"
