"""ServerService."""

import os
import time

from skillcell import __version__
from skillcell.v1 import server_pb2, server_pb2_grpc
from skillcell_server.api.rpc.access import Context, agents_may_call
from skillcell_server.app.parts import Parts


class StatusHandlers(server_pb2_grpc.ServerServiceServicer):
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._began = time.monotonic()

    @agents_may_call
    async def GetStatus(
        self, request: server_pb2.GetStatusRequest, context: Context
    ) -> server_pb2.GetStatusResponse:
        parts = self._parts
        return server_pb2.GetStatusResponse(
            version=__version__,
            pid=os.getpid(),
            sandbox=parts.sandbox.name,
            browser=parts.engine.description,
            uptime_seconds=time.monotonic() - self._began,
            running=parts.runs.queue.running,
            queued=parts.runs.queue.waiting,
            warm_cells=parts.sandbox.warm,
            warm_contexts=parts.engine.warm,
            problems=parts.health.problems,
            warnings=parts.engine.warnings,
            replica=parts.replica.id,
        )
