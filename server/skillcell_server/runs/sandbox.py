"""The cell back end and its warm pool. It opens once it can, so a late engine needs no restart."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping

from skillcell.sdk import cell_library, sdk_file
from skillcell_runner.backend import Backend, Cell, CellLimits
from skillcell_runner.choose import SandboxOptions, open_backend
from skillcell_runner.pool import WarmPool
from skillcell_server.base.home import home_id
from skillcell_server.base.settings import Settings, setup_environment
from skillcell_server.runs.slow_imports import slow_imports

_DEMAND_SECONDS = 600

_log = logging.getLogger(__name__)


class CellSupply:
    def __init__(self, options: SandboxOptions, warm_cells: int) -> None:
        self._options = options
        self._warm_cells = warm_cells
        self._opened: tuple[Backend, WarmPool[Cell]] | None = None
        self._opening = asyncio.Lock()

    @property
    def name(self) -> str:
        return self._opened[0].name if self._opened else self._options.kind

    @property
    def warm(self) -> int:
        return self._opened[1].warm if self._opened else 0

    async def open(self, progress: Callable[[str], None] = _log.info) -> tuple[Backend, WarmPool[Cell]]:
        async with self._opening:
            if self._opened is None:
                backend = await open_backend(self._options, progress)
                try:
                    await backend.sweep()
                except BaseException:
                    await backend.aclose()
                    raise
                sdk_path, sdk = sdk_file("python")
                await asyncio.to_thread(backend.provide, {sdk_path: sdk.decode()}, cell_library())
                pool = WarmPool(
                    backend.start, lambda cell: cell.destroy(), lambda cell: cell.alive, self._warm_cells
                )
                pool.start()
                self._opened = backend, pool
            return self._opened

    async def check(self) -> None:
        backend, _ = await self.open()
        await backend.check()

    def expect(self, files: Mapping[str, bytes]) -> None:
        """For a while, new cells import ahead of their job what this skill imports."""
        if self._opened:
            until = time.monotonic() + _DEMAND_SECONDS
            self._opened[0].expects_import_until |= dict.fromkeys(slow_imports(files), until)

    async def take(self, language: str) -> Cell:
        backend, pool = self._opened or await self.open()
        if language == "typescript":
            backend.expects_bun_until = time.monotonic() + _DEMAND_SECONDS
        return await pool.take()

    def discard(self, cell: Cell) -> None:
        if self._opened:
            self._opened[1].discard(cell)

    async def aclose(self) -> None:
        if self._opened:
            backend, pool = self._opened
            await pool.aclose()
            await backend.aclose()


def sandbox_options(settings: Settings) -> SandboxOptions:
    return SandboxOptions(
        kind=settings.sandbox,
        owner=home_id(settings.home),
        limits=CellLimits(
            memory_bytes=settings.cell_memory_bytes,
            cpus=settings.cell_cpus,
            tasks=settings.cell_tasks,
            scratch_bytes=settings.cell_scratch_bytes,
        ),
        oci_runtime=settings.oci_runtime,
        image=settings.cell_image,
        build_environment=lambda: setup_environment(settings),
        bun=settings.bun,
        namespace=settings.kubernetes_namespace,
        cut_network=settings.kubernetes_cut_network,
        # A run can wait for a person twice: to sign in, and for its actions.
        longest_run_seconds=settings.max_timeout + 3 * settings.approval_wait,
    )
