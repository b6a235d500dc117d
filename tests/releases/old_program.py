"""A user's program, which test_upgrade.py runs with a release's Python client. It prints what it got."""

import asyncio
import json
import os
import sys

from skillcell.aio import AsyncClient
from skillcell.client import Client, RunFailed
from skillcell.errors import SkillcellError
from skillcell.v1.library_pb2 import ListSkillsRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub


async def search():
    async with AsyncClient.from_environment() as client:
        return (await client.run("old-search", args={"query": "asyncio"})).json()


got = {"pid": os.getpid()}
with Client.from_environment() as client:
    got["server"] = client.status().pid
    got["run"] = client.run("old-search", args={"query": "python"}).json()
    got["skills"] = [
        skill.name for skill in client.stub(LibraryServiceStub).ListSkills(ListSkillsRequest()).skills
    ]
    with client.open_browse(read_only=True) as browse:
        browse.command("goto", sys.argv[1])
        got["page"] = browse.command("text", bare=True).text.strip()
    for name in ("failing", "no-such-skill"):
        try:
            client.run(name)
        except SkillcellError as error:
            got[name] = [error.reason.name, isinstance(error, RunFailed)]
got["async run"] = asyncio.run(search())
print(json.dumps(got))
