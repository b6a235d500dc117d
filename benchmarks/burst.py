"""One token sends ten times what the queue holds, and another must still be served."""

import asyncio
import statistics
import time

from benchmarks import skills
from benchmarks.figures import ms
from benchmarks.server import Server
from skillcell.aio import AsyncClient
from skillcell.errors import Reason, SkillcellError
from skillcell.v1.token_pb2 import ROLE_AGENT, IssueTokenRequest
from skillcell.v1.token_pb2_grpc import TokenServiceStub
from skillcell_server.base.settings import read_settings

_LATE_CALLS = 100
_QUICK_SECONDS = 1


async def burst(server: Server, site: str) -> list[str]:
    """Prints what it saw, and returns the faults."""
    spots = read_settings({"home": str(server.home)}).max_queued_runs
    ref, refused, faults = skills.skill(skills.LOAD_PAGE), list[float](), []
    queue_is_full = asyncio.Event()
    with server.operator() as operator:
        token = operator.stub(TokenServiceStub).IssueToken(IssueTokenRequest(role=ROLE_AGENT)).token

    async def call(client: AsyncClient) -> None:
        began = time.perf_counter()
        try:
            await client.run(ref, args={"url": site})
        except SkillcellError as error:
            queue_is_full.set()
            refused.append(time.perf_counter() - began)
            if error.reason is not Reason.OVERLOADED:
                faults.append(f"a call of the burst failed with {error.reason.name}: {error.message}")

    async with (
        server.async_client() as greedy,
        AsyncClient(server.client.endpoint.address, token) as other,
    ):
        calls = [asyncio.create_task(call(greedy)) for _ in range(10 * spots)]
        await queue_is_full.wait()
        began = time.perf_counter()
        await other.run(ref, args={"url": site})
        waited, still_queued = time.perf_counter() - began, (await other.status()).queued
        at_once, refused = refused, []
        for _ in range(_LATE_CALLS):  # one at a time, for what a refusal costs without the burst's own crowd
            calls.append(asyncio.create_task(call(greedy)))
            await asyncio.wait(calls[-1:], timeout=0.05)
        for task in calls:
            task.cancel()
        await asyncio.wait(calls)

    print(f"burst of {10 * spots} calls at once: {len(at_once)} refused, p95 {ms(at_once, 95)}")
    if len(refused) > 1:
        print(f"single calls to the full queue: {len(refused)} refused, p50 {ms(refused)}")
    print(f"another token was served in {waited:.1f} s, ahead of {still_queued} of the burst's runs")
    if len(refused) < _LATE_CALLS // 10 or statistics.median(refused) > _QUICK_SECONDS:
        faults.append(f"single calls to the full queue were not refused within {_QUICK_SECONDS} s")
    if len(at_once) < 8 * spots:
        faults.append(f"only {len(at_once)} calls of the burst were refused")
    if still_queued < spots // 2:
        faults.append("the other token waited behind the burst")
    return faults[:10]
