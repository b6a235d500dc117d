"""The interface between the server and the back ends that make sandboxes."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from skillcell_runner.boot import guest_bundle
from skillcell_runner.cell import Cell, Sandbox
from skillcell_runner.errors import MIB, SandboxUnavailable

__all__ = ["MIB", "Backend", "Cell", "CellLimits"]

IMAGE_PATH = "/usr/local/bin:/usr/bin:/bin"
BOOT_SECONDS = 60


@dataclass(frozen=True)
class CellLimits:
    memory_bytes: int = 512 * MIB
    cpus: float = 1.0
    tasks: int = 256
    scratch_bytes: int = 128 * MIB


class Backend(ABC):
    """A back end implements three methods: `launch`, `sweep` and `check`."""

    name: str
    # For cells that are given a network: an address that they must not reach.
    canary: tuple[str, int] | None = None

    def __init__(self, limits: CellLimits) -> None:
        self.limits = limits
        # By the monotonic clock, until when new cells import each module ahead of their job.
        self.expects_import_until: dict[str, float] = {}
        self.expects_bun_until = 0.0  # By the monotonic clock. Till then, new cells get Bun ready too.
        self._guest = guest_bundle({}, {})
        self._cells: set[Cell] = set()
        self._background: set[asyncio.Task[object]] = set()

    @abstractmethod
    async def launch(self) -> Sandbox:
        """Make a sandbox, or raise SandboxUnavailable and leave nothing. This is never cancelled."""

    @abstractmethod
    async def sweep(self) -> int:
        """Remove the cells that an earlier server of this owner left behind, and count them."""

    @abstractmethod
    async def check(self) -> None:
        """Raise SandboxUnavailable if no cell can be made now. Cheap enough for a health probe."""

    async def admit(self, cell: Cell) -> None:  # noqa: B027
        """Raise SandboxUnavailable to refuse a cell whose guest has reported."""

    def provide(self, expected: Mapping[str, str], library: Mapping[str, str]) -> None:
        """Give new cells Python that many skills carry, ready compiled, and Python that all can import."""
        self._guest = guest_bundle(expected, library)

    async def start(self) -> Cell:
        """Return a cell that is ready for a job. If this fails or is cancelled, no cell is left."""
        launching = asyncio.create_task(self._launch_cell())
        self._track(launching)
        try:
            cell = await asyncio.shield(launching)
            now = time.monotonic()
            imports = [name for name, until in self.expects_import_until.items() if now < until]
            async with asyncio.timeout(BOOT_SECONDS):
                await cell.boot(self._guest, imports, now < self.expects_bun_until)
            await self.admit(cell)
        except BaseException as error:
            self._track(asyncio.create_task(_destroy_when_launched(launching)))
            if isinstance(error, TimeoutError):
                message = f"A {self.name} cell was not ready after {BOOT_SECONDS} s."
                raise SandboxUnavailable(message, "Run `skillcell doctor`.") from None
            raise
        return cell

    async def aclose(self) -> None:
        """Destroy every cell that is left."""
        while self._background:
            await asyncio.wait(self._background)
        await asyncio.gather(*(cell.destroy() for cell in self._cells), return_exceptions=True)

    async def _launch_cell(self) -> Cell:
        cell = Cell(await self.launch(), self.limits.memory_bytes, self._cells.discard)
        self._cells.add(cell)
        return cell

    def _track(self, work: asyncio.Task[object]) -> None:
        self._background.add(work)
        work.add_done_callback(self._background.discard)


async def _destroy_when_launched(launching: asyncio.Task[Cell]) -> None:
    with suppress(Exception):
        await (await launching).destroy()
