"""`skillcell mcp` in a process of its own, under the official SDK's client."""

from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from tests.support.cli import COMMAND, DEADLINE


class Agent:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, **arguments):
        """The structured result, after any wait that is only for slow work."""
        reply = (await self.client.call_tool(tool, arguments)).structured_content
        while reply["status"] == "pending" and reply["pending"]["waiting_for"] == "work":
            reply = (
                await self.client.call_tool("resume", {"handle": reply["pending"]["handle"]})
            ).structured_content
        return reply

    async def done(self, tool, **arguments):
        """The data, or else the text, of a call that must succeed."""
        reply = await self.call(tool, **arguments)
        assert reply["status"] == "done", reply
        return reply.get("data", reply.get("text"))

    async def browse(self, command, *args):
        return await self.done("browse", command=command, args=args)


@asynccontextmanager
async def connect(cli, *flags, **options):
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp", *flags], env=cli.environ, cwd=cli.cwd
    )
    async with Client(server, read_timeout_seconds=DEADLINE, **options) as client:
        yield Agent(client)
