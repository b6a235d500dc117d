"""ServerService."""

import os
import time

from skillcell import __version__
from skillcell.v1 import server_pb2, server_pb2_grpc
from skillcell_server.api.rpc.access import Context, agents_may_call
from skillcell_server.api.services import Services


class StatusHandlers(server_pb2_grpc.ServerServiceServicer):
    def __init__(self, services: Services) -> None:
        self._services = services
        self._began = time.monotonic()

    @agents_may_call
    async def GetStatus(
        self, request: server_pb2.GetStatusRequest, context: Context
    ) -> server_pb2.GetStatusResponse:
        services = self._services
        await services.health.check("disk")  # It costs next to nothing, and a disk fills in a moment.
        return server_pb2.GetStatusResponse(
            version=__version__,
            pid=os.getpid(),
            sandbox=services.sandbox.name,
            browser=services.engine.description,
            uptime_seconds=time.monotonic() - self._began,
            running=services.runs.queue.running,
            queued=services.runs.queue.waiting,
            warm_cells=services.sandbox.warm,
            warm_contexts=services.engine.warm,
            problems=services.health.problems,
            warnings=services.engine.warnings,
            replica=services.replica.id,
        )
