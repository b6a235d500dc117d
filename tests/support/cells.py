"""Running small scripts in real cells."""

import asyncio
import json
import secrets
import select
import socket
import sys
import textwrap
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from skillcell_runner.backend import MIB, Backend, CellLimits
from skillcell_runner.choose import SandboxOptions, open_backend
from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.execution import HttpReply, Job, execute
from tests.support.machine import lacking

LIMITS = CellLimits(memory_bytes=192 * MIB, cpus=1, tasks=48, scratch_bytes=16 * MIB)
JOB = Job({}, {}, "python", False, (), {}, "the-token", max_output_bytes=MIB, max_transfer_bytes=8 * MIB)
PRELUDE = """
import errno, http.client, json, os, signal, socket, subprocess, sys, time

def say(value):
    print(json.dumps(value))

def attempt(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return errno.errorcode.get(error.errno, "failed")
    return "worked"

def connect():
    return http.client.HTTPConnection("127.0.0.1", int(os.environ["GSTACK_PORT"]))

def post(target, body=b"", connection=None):
    connection = connection or connect()
    connection.request("POST", target, body, {"Authorization": "Bearer " + os.environ["GSTACK_SKILL_TOKEN"]})
    reply = connection.getresponse()
    return reply.status, reply.read().decode()
"""


def options_for(kind, **changes):
    return replace(SandboxOptions(kind, f"test-{secrets.token_hex(6)}", LIMITS), **changes)


@asynccontextmanager
async def opened(options):
    try:
        backend = await open_backend(options, lambda text: None)
    except SandboxUnavailable as error:
        lacking(f"{options.kind} cells: {error.message}")
    try:
        yield backend
    finally:
        await backend.aclose()


def job_of(source, files=None, **changes):
    script = (PRELUDE + textwrap.dedent(source)).encode()
    return replace(JOB, files={"script.py": script, **(files or {})}, **changes)


async def echo(request, files):
    return HttpReply(200, "text/plain", request.body)


class Host:
    """Answers with `answer`, and keeps what it heard."""

    def __init__(self, answer=echo):
        self.answer = answer
        self.requests = []
        self.log = bytearray()
        self.logged = asyncio.Event()

    async def request(self, request, files):
        self.requests.append(request)
        return await self.answer(request, files)

    async def stderr(self, data):
        self.log += data
        self.logged.set()


@dataclass
class Cells:
    """A back end under test. Each back end's fixture says how to see its cells from outside."""

    backend: Backend
    exists: object  # async (cell) -> bool
    remove: object  # async (cell), behind the back end's back
    host_addresses: list = field(default_factory=lambda: ["127.0.0.1"])

    async def run(self, job, host=None):
        cell = await self.backend.start()
        try:
            return await execute(cell, job, host or Host())
        finally:
            await cell.destroy()

    async def said(self, job, host=None):
        """The JSON that a job, or the source of one, printed."""
        host = host or Host()
        finished = await self.run(job_of(job) if isinstance(job, str) else job, host)
        assert finished.status == 0, host.log.decode()
        return json.loads(finished.stdout)


async def start_a_server_with_two_cells(options):
    """A process that holds a warm cell and a busy one, and prints their ids on one line."""
    program = f"from tests.support.cells import *; asyncio.run(hold_two_cells({options!r}))"
    return await asyncio.create_subprocess_exec(sys.executable, "-c", program, stdout=asyncio.subprocess.PIPE)


async def hold_two_cells(options):
    backend = await open_backend(options, lambda text: None)
    warm, busy, host = await backend.start(), await backend.start(), Host()
    source = "signal.signal(signal.SIGTERM, signal.SIG_IGN); print(file=sys.stderr); signal.pause()"
    running = asyncio.create_task(execute(busy, job_of(source), host))
    await host.logged.wait()
    print(warm.id, busy.id, flush=True)
    await running


class Canary:
    """A TCP and a UDP listener on one address."""

    def __init__(self, address):
        self.tcp = socket.create_server((address, 0))
        self.udp = socket.socket(type=socket.SOCK_DGRAM)
        self.udp.bind((address, 0))
        self.ports = [address, self.tcp.getsockname()[1], self.udp.getsockname()[1]]

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.tcp.close()
        self.udp.close()

    def heard(self, seconds=0):
        heard = []
        for name, listener in (("tcp", self.tcp), ("udp", self.udp)):
            if select.select([listener], [], [], seconds)[0]:
                heard.append(name)
        return heard

    def prove_that_it_hears(self):
        address, tcp_port, udp_port = self.ports
        with socket.create_connection((address, tcp_port)), socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.sendto(b"control", (address, udp_port))
            assert self.heard(30) == ["tcp", "udp"]


async def until(condition, seconds=90):
    """Wait for a plain or async condition."""
    async with asyncio.timeout(seconds):
        while True:
            met = condition()
            if await met if asyncio.iscoroutine(met) else met:
                return
            await asyncio.sleep(0.05)
