"""A real server process in a home of its own, and plain gRPC stubs to call it with."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import docker
import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from skillcell.config import socket_path
from skillcell.v1 import (
    common_pb2,
    run_pb2,
    run_pb2_grpc,
    server_pb2,
    server_pb2_grpc,
    token_pb2,
    token_pb2_grpc,
    trust_pb2,
    trust_pb2_grpc,
)
from skillcell_runner.backends import OWNER_LABEL
from skillcell_server.base.home import home_id

SDK = (Path(__file__).parents[2] / "client/skillcell/sdk/browse_client.py").read_bytes()

# What a test skill starts with: `call` speaks the wire protocol itself, and `do` dies of any failure.
PRELUDE = """
import http.client, json, os, sys, time
ARGS = dict(item.split("=", 1) for item in sys.argv[2::2])
def call(command, *args, token=None, timeout=None):
    link = http.client.HTTPConnection("127.0.0.1", int(os.environ["GSTACK_PORT"]), timeout=timeout)
    link.request("POST", "/command", json.dumps({"command": command, "args": args}),
                 {"Authorization": "Bearer " + (token or os.environ["GSTACK_SKILL_TOKEN"])})
    reply = link.getresponse()
    return reply.status, reply.read().decode()
def do(*words):
    status, body = call(*words)
    if status != 200:
        sys.exit(body)
    return "\\n".join(line for line in body.splitlines() if "UNTRUSTED WEB CONTENT" not in line)
"""


def skill_files(script, *, host="127.0.0.1", front="", **files):
    return {
        "SKILL.md": f"---\nhost: {host}\n{textwrap.dedent(front)}\n---\nA skill for a test.\n".encode(),
        "script.py": (PRELUDE + textwrap.dedent(script)).encode(),
        "_lib/browse_client.py": SDK,
        **files,
    }


def skill(script, *, name="probe", **options):
    """A SkillRef that carries a small Python skill."""
    files = skill_files(script, **options)
    return common_pb2.SkillRef(
        name=name, files=[common_pb2.File(path=p, content=c) for p, c in files.items()]
    )


WAITER = skill("""
    do("goto", ARGS["site"])
    print("there", file=sys.stderr)
    while "go on" in (do("goto", ARGS["site"]) and do("html")):
        time.sleep(0.05)
    print("{}")
""")


def under_way(service, site):
    return service.begin(WAITER, args=[f"site={site.url()}"], timeout_seconds=150).until(
        lambda ran: ran.stderr
    )


def error_info(error):
    """The ErrorInfo of a failed call."""
    info = error_details_pb2.ErrorInfo()
    rpc_status.from_call(error).details[0].Unpack(info)
    return info


def refusal(call):
    """How `call`, which must fail, failed."""
    with pytest.raises(grpc.RpcError) as caught:
        call()
    info = error_info(caught.value)
    return SimpleNamespace(
        code=caught.value.code(), reason=info.reason, message=caught.value.details(), details=info.metadata
    )


def eventually(probe, seconds=60):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {probe}"
        time.sleep(0.05)
    return value


@dataclass
class Ran:
    """A run's stream, gathered. Iterate `until` to stop part of the way."""

    call: grpc.Call
    id: str = ""
    stderr: str = ""
    events: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    result: run_pb2.RunResult | None = None

    def until(self, reached):
        while not reached(self):
            message = next(self.call, None)
            assert message, f"the run ended first: {self.result}\n{self.stderr}"
            self.id = message.run_id
            self.stderr += message.stderr.decode(errors="replace")
            if message.HasField("event"):
                self.events.append(message.event)
            elif message.HasField("file"):
                key = message.file.kind, message.file.path
                self.files[key] = self.files.get(key, b"") + message.file.data
            elif message.HasField("result"):
                self.result = message.result
        return self

    def finish(self):
        return self.until(lambda ran: ran.result)

    def said(self, kind):
        return [event for event in self.events if event.kind == kind]

    @property
    def json(self):
        assert self.result.exit_code == 0, f"{self.result}\n{self.stderr}"
        return json.loads(self.result.output)

    @property
    def ending(self):
        return self.result.exit_code, self.result.run.failure.reason


class Service:
    def __init__(self, home, **settings):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.settings = {"home": home, "allow_private": "127.0.0.0/8", **settings}
        self.process = self.channel = None

    @property
    def environ(self):
        """The environment in which a CLI finds this server and agrees with its settings."""
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("SKILLCELL_")}
        return inherited | {f"SKILLCELL_{key.upper()}": str(value) for key, value in self.settings.items()}

    @property
    def log(self):
        return (self.home / "test-server.log").read_text()

    @property
    def facts(self):
        return json.loads((self.home / "server.json").read_text())

    def try_start(self):
        """The last line that the server sent its starter."""
        reader, writer = os.pipe()
        with (self.home / "test-server.log").open("a") as log:
            command = [sys.executable, "-m", "skillcell_server", "--ready-fd", str(writer)]
            self.process = subprocess.Popen(command, env=self.environ, stderr=log, pass_fds=[writer])
        os.close(writer)
        with os.fdopen(reader) as lines:
            return [{}, *map(json.loads, lines)][-1]

    def start(self):
        assert self.try_start() == {"ready": True}, self.log
        self.channel = grpc.insecure_channel(
            f"unix:{socket_path(self.home)}", [("grpc.use_local_subchannel_pool", 1)]
        )
        return self

    def stop(self, how=signal.SIGTERM):
        if self.channel:
            self.channel.close()
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(120)
        return None

    def token(self, role="agent"):
        return (self.home / f"{role}.token").read_text().strip()

    def auth(self, token=None):
        return [("authorization", f"Bearer {token or self.token()}")]

    def operator(self):
        return self.auth(self.token("operator"))

    def issue(self, role=token_pb2.ROLE_AGENT, **fields):
        request = token_pb2.IssueTokenRequest(role=role, **fields)
        return token_pb2_grpc.TokenServiceStub(self.channel).IssueToken(request, metadata=self.operator())

    @property
    def runs(self):
        return run_pb2_grpc.RunServiceStub(self.channel)

    def begin(self, ref, token=None, **fields):
        ref = common_pb2.SkillRef(name=ref) if isinstance(ref, str) else ref
        return Ran(self.runs.Run(run_pb2.RunRequest(skill=ref, **fields), metadata=self.auth(token)))

    def run(self, ref, token=None, **fields):
        return self.begin(ref, token, **fields).finish()

    def get_run(self, run_id):
        return self.runs.GetRun(run_pb2.GetRunRequest(id=run_id), metadata=self.operator())

    def trust(self, ref, approved=True):
        stub = trust_pb2_grpc.TrustServiceStub(self.channel)
        digest = stub.GetTrust(trust_pb2.GetTrustRequest(skill=ref), metadata=self.operator()).digest
        stub.SetTrust(trust_pb2.SetTrustRequest(digest=digest, approved=approved), metadata=self.operator())
        return digest

    def cells(self, running_only=False):
        """The ids of this home's containers."""
        with closing(docker.from_env()) as engine:
            found = engine.api.containers(
                all=not running_only, filters={"label": f"{OWNER_LABEL}={home_id(self.home)}"}
            )
        return {container["Id"] for container in found}

    def status(self):
        stub = server_pb2_grpc.ServerServiceStub(self.channel)
        return stub.GetStatus(server_pb2.GetStatusRequest(), metadata=self.auth())
