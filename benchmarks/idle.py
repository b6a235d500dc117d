"""What a server costs while it waits, with its browser and warm pools."""

import time
from contextlib import suppress

import psutil

from benchmarks import skills
from benchmarks.figures import row
from benchmarks.latency import loader
from benchmarks.server import pss_mib, running_server
from skillcell_runner.pool import DEMAND_MEMORY_SECONDS

_SETTLING_SECONDS = DEMAND_MEMORY_SECONDS + 5  # until the pools are back at their idle size


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


def measure(site: str, seconds: float) -> None:
    with running_server("docker") as server:
        loader(server, skills.LOAD_PAGE, site)()
        time.sleep(_SETTLING_SECONDS)
        processes = server.processes()
        before = _cpu_seconds(processes)
        time.sleep(seconds)
        share, memory = (_cpu_seconds(processes) - before) / seconds, pss_mib(processes)
        own = pss_mib([server.process])
    row(
        "Idle memory",
        f"{memory:.0f} MiB PSS, {own:.0f} of it the server's own",
        target="450",
        met=memory <= 450,
    )
    row("Idle CPU", f"{share:.2%} of a core", target="1%", met=share < 0.01)
