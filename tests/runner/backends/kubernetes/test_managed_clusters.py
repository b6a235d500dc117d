"""Managed clusters give short-lived tokens, and drop idle connections. The API here is a stand-in."""

import asyncio
import json
from contextlib import aclosing

import pytest
from aiohttp import WSMsgType, test_utils, web

from skillcell_runner.backends.kubernetes import api, session
from skillcell_runner.errors import SandboxUnavailable
from tests.support.cells import until


class Api:
    def __init__(self, folder):
        self.tokens, self.pings = [], 0
        self.credential = folder / "credential.json"

    def issue(self, token, expires):
        status = {"token": token, "expirationTimestamp": f"{expires}-01-01T00:00:00Z"}
        self.credential.write_text(
            json.dumps({"apiVersion": "v1", "kind": "ExecCredential", "status": status})
        )

    async def answer(self, request):
        self.tokens.append(request.headers["Authorization"].removeprefix("Bearer "))
        if not request.path.endswith("/exec"):
            return web.json_response({})
        socket = web.WebSocketResponse(autoping=False, protocols=["v4.channel.k8s.io"])
        await socket.prepare(request)
        while (await socket.receive()).type == WSMsgType.PING:
            self.pings += 1
        await socket.close()
        return socket


@pytest.fixture
async def managed(tmp_path):
    served = Api(tmp_path)
    served.issue("first", 2000)
    plugin = {"apiVersion": "v1", "command": "cat", "args": [str(served.credential)]}
    async with test_utils.RawTestServer(served.answer) as server:
        kubeconfig = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.port}"}}],
            "users": [{"name": "u", "user": {"exec": plugin}}],
        }
        (tmp_path / "config").write_text(json.dumps(kubeconfig))
        async with aclosing(await api.Cluster.connect("cells", str(tmp_path / "config"))) as cluster:
            yield served, cluster


async def test_an_expired_token_is_renewed_for_calls_and_sessions(managed, monkeypatch):
    served, cluster = managed
    served.issue("second", 2001)
    await cluster.call("list", "pod")  # The plugin ran a moment ago.
    monkeypatch.setattr(api, "RENEW_SECONDS", 0)
    await cluster.call("list", "pod")

    served.credential.unlink()
    with pytest.raises(SandboxUnavailable, match=r"token could not be renewed.*credential\.json"):
        await cluster.call("list", "pod")

    served.issue("third", 2999)
    await (await cluster.exec("pod", ["true"])).close()
    served.issue("needless", 2999)
    await cluster.call("list", "pod")
    assert served.tokens == ["first", "second", "third", "third"]


async def test_an_idle_session_is_pinged_until_it_is_destroyed(managed, monkeypatch):
    served, cluster = managed
    monkeypatch.setattr(session, "PING_SECONDS", 0.01)
    socket = await cluster.exec("pod", ["true"])
    sandbox = session.PodSandbox(cluster, "pod", socket, {}, 0, 0, lambda _: asyncio.sleep(0))
    await until(lambda: served.pings >= 3)
    assert not socket.closed  # Though no pong has come.
    await sandbox.destroy()
    assert sandbox._pinging.done()
