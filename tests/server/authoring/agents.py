"""One agent's moves, through the command line or through MCP. A person approves whatever it is asked."""

import json
import re
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal

from tests.support.cli import finish, read_until
from tests.support.mcp import connect


class _Agent:
    def __init__(self, cli):
        self.cli = cli

    def ref(self, role, name):
        return re.search(rf'(@e\d+) \[{role}\] "{name}"', self.browse("snapshot", "-i"))[1]

    def approve(self, approval_id):
        self.cli.as_person("approve", approval_id, "--yes").ok()


class CliAgent(_Agent):
    def _call(self, *args, asks=False):
        if not asks:
            return self.cli(*args).ok().out
        process = self.cli.start(*args)
        self.approve(read_until(process.stderr, r"skillcell approve ([\w-]+)\W")[1])
        return finish(process).ok().out

    def open(self, host, intent="", profile=False):
        self._call(
            "browse", "open", "--host", host, "--intent", intent, *["--profile"] * profile, asks=profile
        )

    def browse(self, *words, asks=False):
        return self._call("browse", *words, asks=asks)

    def skillify(self, name, params, trigger):
        flags = [f"--param={key}={value}" for key, value in params.items()]
        return self._call("skillify", name, *flags, "--trigger", trigger).split()[-1]

    def close(self):
        self._call("browse", "close")

    def match(self, task):
        return [found["name"] for found in json.loads(self._call("match", task, "--json"))]

    def run(self, name, asks=False, **args):
        return json.loads(self._call("run", name, *(f"--arg={k}={v}" for k, v in args.items()), asks=asks))


class McpAgent(_Agent):
    def __init__(self, cli, portal, agent):
        super().__init__(cli)
        self._send = lambda tool, **arguments: portal.call(partial(agent.call, tool, **arguments))

    def _call(self, tool, asks=False, **arguments):
        reply = self._send(tool, **arguments)
        if asks:
            self.approve(reply["pending"]["details"]["id"])
        while asks and reply["status"] == "pending":
            reply = self._send("resume", handle=reply["pending"]["handle"])
        assert reply["status"] == "done", reply
        return reply.get("data", reply.get("text"))

    def open(self, host, intent="", profile=False):
        self._call("browse_open", profile, hosts=[host], intent=intent, profile=profile)

    def browse(self, command, *args, asks=False):
        return self._call("browse", asks, command=command, args=args)

    def skillify(self, name, params, trigger):
        return self._call("skillify", name=name, params=params, triggers=[trigger])["proposal_id"]

    def close(self):
        self._call("browse_close")

    def match(self, task):
        found = self._call("match_skills", task=task)
        return [skill["name"] for skill in (found["skills"] if isinstance(found, dict) else found)]

    def run(self, name, asks=False, **args):
        return self._call("run_skill", asks, name=name, args=args)


@contextmanager
def mcp_agent(cli):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connect(cli)) as agent:
        yield McpAgent(cli, portal, agent)
