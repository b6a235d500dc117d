"""Keeps the gRPC health service true to the parts that a run needs."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence

from grpc_health.v1.health import aio
from grpc_health.v1.health_pb2 import HealthCheckResponse

from skillcell_server.base.faults import as_skillcell_error

_CHECK_SECONDS = 30

_log = logging.getLogger(__name__)


class Health:
    def __init__(
        self, checks: Mapping[str, Callable[[], Awaitable[object]]], services: Sequence[str]
    ) -> None:
        self.servicer = aio.HealthServicer()
        self._checks = checks
        self._services = ("", *services)
        self._problems: dict[str, str] = {}

    @property
    def problems(self) -> list[str]:
        return list(self._problems.values())

    @property
    def parts(self) -> list[str]:
        return list(self._checks)

    async def refresh(self) -> None:
        await asyncio.gather(*map(self.check, self._checks))

    async def check(self, part: str) -> None:
        # Shielded, since a check may be in the middle of building an image or launching a browser.
        try:
            await asyncio.wait_for(asyncio.shield(self._checks[part]()), _CHECK_SECONDS)
        except Exception as fault:
            problem = (
                f"The {part} does not answer"
                if isinstance(fault, TimeoutError)
                else str(as_skillcell_error(fault))
            )
            if self._problems.get(part) != problem:
                _log.error("unhealthy", extra={"part": part, "problem": problem})
            self._problems[part] = problem
        else:
            if self._problems.pop(part, None):
                _log.info("healthy again", extra={"part": part})
        await self._publish()

    async def _publish(self) -> None:
        status = HealthCheckResponse.NOT_SERVING if self._problems else HealthCheckResponse.SERVING
        for service in self._services:
            await self.servicer.set(service, status)
