"""Which refusals of the Kubernetes API are worth asking again, shown on a stand-in for it."""

from contextlib import aclosing, asynccontextmanager

import pytest
from aiohttp import test_utils, web
from kubernetes_asyncio import client

from skillcell_runner.backends.kubernetes.api import Cluster
from skillcell_runner.errors import SandboxUnavailable

RACE = 409, {"reason": "Conflict", "message": "the object has been modified"}


@asynccontextmanager
async def refusing(times, code, status):
    asked = []

    async def answer(request):
        asked.append(await request.json())
        if len(asked) > times:
            return web.json_response({"kind": "Pod"}, status=201)
        return web.json_response(status, status=code) if status else web.Response(status=code)

    async with test_utils.RawTestServer(answer) as server:
        configuration = client.Configuration(host=f"http://127.0.0.1:{server.port}")
        async with aclosing(Cluster(configuration, "cells", pauses=(0, 0))) as cluster:
            yield lambda: cluster.call("create", "pod", body={"n": 1}), asked


@pytest.mark.parametrize(
    "refusal",
    [RACE, (429, None), (403, {"reason": "Forbidden", "message": "status unknown for quota: cells"})],
)
async def test_a_passing_refusal_is_waited_out(refusal):
    async with refusing(2, *refusal) as (create, asked):
        assert await create() == {"kind": "Pod"}
    assert asked == [{"n": 1}] * 3


@pytest.mark.parametrize(
    ("refusal", "tries"),
    [
        (RACE, 3),
        ((409, {"reason": "AlreadyExists", "message": "already exists"}), 1),
        ((403, {"reason": "Forbidden", "message": "exceeded quota: cells"}), 1),
        ((504, {"reason": "Timeout", "message": "may still be processing the request"}), 1),
    ],
)
async def test_any_other_or_a_lasting_one_fails_with_its_cause(refusal, tries):
    async with refusing(9, *refusal) as (create, asked):
        with pytest.raises(SandboxUnavailable, match=refusal[1]["message"]):
            await create()
    assert len(asked) == tries
