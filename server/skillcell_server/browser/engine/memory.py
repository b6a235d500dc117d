"""How much memory a local browser holds between runs."""

import os
from contextlib import suppress
from pathlib import Path

from playwright.async_api import CDPSession


async def retained_bytes(session: CDPSession) -> int | None:
    """The private memory of the driver and of what outlives a context. None where there is no /proc."""
    processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    pids = {process["id"] for process in processes if process["type"] != "renderer"}
    with suppress(OSError):
        for process in processes:
            if process["type"] == "browser":
                pids.update(_ancestors_below_us(process["id"]))
        return sum(map(_private_bytes, pids))
    return None


def _ancestors_below_us(pid: int) -> list[int]:
    parent = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    return [] if parent in (0, os.getpid()) else [parent, *_ancestors_below_us(parent)]


def _private_bytes(pid: int) -> int:
    _, resident, shared, *_ = map(int, Path(f"/proc/{pid}/statm").read_text().split())
    return (resident - shared) * os.sysconf("SC_PAGE_SIZE")
