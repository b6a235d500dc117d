"""A pod's exec session as a cell's stream."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress

import aiohttp

from skillcell_runner.backends import DIAGNOSTIC_BYTES, stderr_suffix
from skillcell_runner.backends.kubernetes.api import Cluster
from skillcell_runner.errors import RunnerError, SandboxUnavailable, out_of_memory
from skillcell_runner.framing import encode
from skillcell_runner.guest.frames import Kind

STDIN, STDOUT, STDERR = b"\0", b"\1", b"\2"  # The first byte of each message.
MESSAGE_BYTES = 512 * 1024
STATUS_SECONDS = 10
EXIT_SECONDS = 2
PING_SECONDS = 20  # Load balancers drop a connection that is idle for as little as a minute.


class PodSandbox:
    no_bun_hint = "Use a cell image that has Bun."

    def __init__(
        self,
        cluster: Cluster,
        name: str,
        session: aiohttp.ClientWebSocketResponse,
        setup: Mapping[str, object],
        memory_bytes: int,
        stale_at: float,
        remove: Callable[[str], Awaitable[None]],
    ) -> None:
        self.id, self.setup = name, setup
        self._cluster, self._session, self._stale_at, self._remove = cluster, session, stale_at, remove
        self._memory_bytes = memory_bytes
        self._writing = asyncio.Lock()
        self._stderr = b""
        self._pinging = asyncio.create_task(self._ping())

    @property
    def fresh(self) -> bool:
        return time.monotonic() < self._stale_at

    async def read(self) -> bytes:
        while (message := await self._session.receive()).type == aiohttp.WSMsgType.BINARY:
            source, data = message.data[:1], bytes(message.data[1:])
            if source == STDOUT and data:
                return data
            if source == STDERR:
                self._stderr = (self._stderr + data)[-DIAGNOSTIC_BYTES:]
        return b""

    async def write(self, data: bytes) -> None:
        # Shielded, since half a frame would leave the guest reading the next one as the rest.
        await asyncio.shield(self._write(data))

    async def why_ended(self) -> RunnerError:
        cause = "its pod was deleted, or its node was lost"
        with suppress(TimeoutError, SandboxUnavailable):
            await self._cluster.call("read", "pod", name=self.id)  # A watch would wait for one that has gone.
            async with asyncio.timeout(STATUS_SECONDS), aclosing(self._cluster.watch_pod(self.id)) as changes:
                async for pod in changes:
                    status = pod["status"]
                    ended = status.get("containerStatuses", [{}])[0].get("state", {}).get("terminated", {})
                    if ended.get("reason") == "OOMKilled":
                        return out_of_memory(self._memory_bytes)
                    if ended or status.get("reason"):
                        cause = status.get("message") or f"it exited with status {ended.get('exitCode')}"
                        break
        return SandboxUnavailable(
            f"Kubernetes lost the cell ({cause}){stderr_suffix(self._stderr)}.", "Try again."
        )

    async def destroy(self) -> None:
        self._pinging.cancel()
        # Deleting a pod takes seconds to reach it. The guest leaves at once, and the session's end shows it.
        with suppress(TimeoutError, RuntimeError):  # RuntimeError: a job is still reading.
            async with asyncio.timeout(EXIT_SECONDS):
                await self.write(encode(Kind.LEAVE, 0))
                while await self.read():
                    pass
        await asyncio.gather(self._remove(self.id), self._session.close())

    async def _ping(self) -> None:
        """Not aiohttp's heartbeat, which ends a session whose pong waits behind output that we hold up."""
        with suppress(OSError, aiohttp.ClientError):
            while True:
                await asyncio.sleep(PING_SECONDS)
                await self._session.ping()

    async def _write(self, data: bytes) -> None:
        async with self._writing:
            with suppress(OSError, aiohttp.ClientError):  # The reader meets the end too, and finds out why.
                for start in range(0, len(data), MESSAGE_BYTES):
                    await self._session.send_bytes(STDIN + data[start : start + MESSAGE_BYTES])
