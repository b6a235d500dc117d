"""Work that the server repeats in the background."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from skillcell_server.base.faults import as_skillcell_error

_log = logging.getLogger(__name__)


class PeriodicJobs:
    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []

    def every(self, seconds: float, name: str, chore: Callable[[], Awaitable[object]]) -> None:
        self._tasks.append(asyncio.create_task(self._repeat(seconds, name, chore)))

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _repeat(self, seconds: float, name: str, chore: Callable[[], Awaitable[object]]) -> None:
        last_problem = ""
        while True:
            await asyncio.sleep(seconds)
            try:
                await chore()
                last_problem = ""
            except Exception as fault:
                problem = as_skillcell_error(fault).message
                if problem != last_problem:
                    _log.warning("chore failed", extra={"chore": name, "problem": problem})
                last_problem = problem
