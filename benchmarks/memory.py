"""The server's peak memory while it takes in a full queue of large requests."""

import asyncio
import threading
from contextlib import suppress

import psutil

from benchmarks import skills
from benchmarks.figures import row
from benchmarks.server import Server, running_server
from skillcell.aio import AsyncClient
from skillcell.v1.common_pb2 import File
from skillcell.v1.run_pb2 import RunRequest
from skillcell.v1.run_pb2_grpc import RunServiceStub
from skillcell.v1.token_pb2 import ROLE_AGENT, IssueTokenRequest
from skillcell.v1.token_pb2_grpc import TokenServiceStub
from skillcell_server.base.settings import read_settings

_MIB = 2**20
_TOKENS = 4
_SKILL, _HAR, _INPUTS, _INLINE = 19 * _MIB, 95 * _MIB, 96 * _MIB, 3800 * 1024
_SLEEPS = skills.python_files("import signal\nsignal.pause()\n")


async def _fill(server: Server, site: str, largest: int) -> int:
    """Every request is as large as a message may be, and `largest` of them have the largest uploads too."""
    settings = read_settings({"home": str(server.home)})
    inline = File(path="inline", content=bytes(_INLINE))
    contents = bytes(_SKILL), skills.har(site, _HAR), bytes(_INPUTS)
    with server.operator() as operator:
        issue = operator.stub(TokenServiceStub).IssueToken
        tokens = [issue(IssueTokenRequest(role=ROLE_AGENT)).token for _ in range(_TOKENS)]
    clients = [AsyncClient(server.client.endpoint.address, token) for token in tokens]

    async def send(number: int) -> object:
        client = clients[number % _TOKENS]
        request = RunRequest(skill=skills.skill(_SLEEPS), inputs=[inline], timeout_seconds=3600)
        if number < largest:
            skill, har, inputs = [await client.upload(content) for content in contents]
            request.skill.files.append(File(path="large", upload_id=skill))
            request.har.CopyFrom(File(path="large.har", upload_id=har))
            request.inputs.append(File(path="large", upload_id=inputs))
        call = RunServiceStub(client.channel).Run(request)
        await anext(messages := aiter(call))  # It has started, or is queued.
        return call, messages

    calls = list(await asyncio.gather(*map(send, range(largest))))
    calls += await asyncio.gather(*map(send, range(largest, settings.max_running + settings.max_queued_runs)))
    status = await clients[0].status()
    for client in clients:
        await client.close()
    return status.running + status.queued


def measure(site: str, largest: int, sandbox: str = "docker") -> None:
    with running_server(sandbox) as server:
        peaks, done = [0, 0], threading.Event()

        def watch() -> None:
            while not done.wait(0.05):
                with suppress(psutil.Error):
                    own = server.process.memory_info().rss
                    parsers = [p for p in server.process.children() if "har_process" in " ".join(p.cmdline())]
                    both = own + sum(parser.memory_info().rss for parser in parsers)
                    peaks[:] = max(peaks[0], own), max(peaks[1], both)

        threading.Thread(target=watch, daemon=True).start()
        try:
            taken = asyncio.run(_fill(server, site, largest))
        finally:
            done.set()
    figures = f"{peaks[0] // _MIB} MiB; {peaks[1] // _MIB} MiB with its HAR parser"
    name = f"Server's peak RSS, {taken} runs of 3.7 MiB, {largest} with 210 MiB of uploads"
    row(name, figures, target="1024 MiB", met=peaks[1] < 1024 * _MIB)
