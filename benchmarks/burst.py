"""One token sends ten times what the queue holds, and another must still be served."""

import asyncio
import time

from benchmarks import skills
from benchmarks.figures import ms
from benchmarks.server import Server
from skillcell.aio import AsyncClient
from skillcell.errors import Reason, SkillcellError
from skillcell.v1.token_pb2 import ROLE_AGENT, IssueTokenRequest
from skillcell.v1.token_pb2_grpc import TokenServiceStub
from skillcell_server.settings import read_settings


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
        for task in calls:
            task.cancel()
        await asyncio.wait(calls)

    print(f"burst of {len(calls)} calls: {len(refused)} refused, p50 {ms(refused)}, p95 {ms(refused, 95)}")
    print(f"another token was served in {waited:.1f} s, ahead of {still_queued} of the burst's runs")
    if len(refused) < 8 * spots:
        faults.append(f"only {len(refused)} calls of the burst were refused")
    if still_queued < spots // 2:
        faults.append("the other token waited behind the burst")
    return faults[:10]
