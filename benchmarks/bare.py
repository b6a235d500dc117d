"""skillcell beside the bare browser, with the request guard on: warm runs, lists, cells and actions."""

import asyncio
import os
import statistics
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

import psutil

from benchmarks import skills
from benchmarks.figures import compare, interleave, ms, ratio, row
from benchmarks.floor import SANDBOXED, Floor, running_floor
from benchmarks.latency import loader, warm
from benchmarks.server import Server, busy_seconds, running_server, settle
from benchmarks.site import USUAL_PAGE_BYTES
from skillcell_runner.backend import CellLimits
from skillcell_runner.backends.docker import connect
from skillcell_runner.backends.isolation import docker_container
from skillcell_runner.choose import SandboxOptions
from skillcell_runner.image import ensure_cell_image
from skillcell_server.runs.sandbox import CellSupply

_CELLS_A_TURN = 5


@contextmanager
def side_by_side() -> Iterator[tuple[Server, Floor]]:
    """Playwright's loop has no limit on its rate, so a batch has none either."""
    with running_server("docker", guard="true", batch_rate=0) as server, running_floor() as floor:
        server.warm_up()
        if ("sandboxed" in server.client.status().browser) != SANDBOXED:
            raise SystemExit("Chromium's sandbox is on for only one of the two sides")
        yield server, floor


def _require_page(output: dict[str, int]) -> None:
    if output["size"] < USUAL_PAGE_BYTES * 0.9:
        raise SystemExit("the skill did not get the page")


def warm_runs(site: str, rounds: int) -> None:
    folders = {"plain": skills.FETCH_PAGE, "sdk": skills.LOAD_PAGE, "urllib": skills.LOAD_PAGE_URLLIB}
    with side_by_side() as (server, floor):

        def run(folder: dict[str, bytes]) -> Callable[[], None]:
            load = loader(server, folder, site)
            return lambda: _require_page(load().json())

        ours = {name: warm(server, run(folder)) for name, folder in folders.items()}
        taken = interleave(rounds, {"floor": lambda: floor.load(site), **ours})
    compare("A warm `browser: false` run, p50", taken["plain"], taken["floor"], 0.35)
    compare("A warm Python run with the SDK, p50", taken["sdk"], taken["floor"], 1.15)
    compare("The same with `urllib`", taken["urllib"], taken["floor"], 1.35)


def lists(site: str, rounds: int, count: int) -> None:
    urls = [f"{site}/?input={number}" for number in range(count)]
    with side_by_side() as (server, floor):

        def batch(folder: dict[str, bytes], urls: list[str]) -> None:
            for result in server.client.run_each(skills.skill(folder), ({"url": url} for url in urls)):
                _require_page(result.json())

        def measures(urls: list[str]) -> dict[str, Callable[[], float]]:
            return {
                "loop": warm(server, partial(floor.loop, urls)),
                "browser": warm(server, partial(batch, skills.LOAD_PAGE, urls)),
                "plain": warm(server, partial(batch, skills.FETCH_PAGE, urls)),
            }

        taken = interleave(rounds, measures(urls), first=measures(urls[:3]))
    compare(f"{count} inputs with `--each`, one at a time", taken["browser"], taken["loop"], 1.25)
    times, text = ratio(taken["loop"], taken["plain"])
    ours, theirs = (f"{count / statistics.median(taken[name]):.1f} a second" for name in ("plain", "loop"))
    row("Inputs with `--each` and no browser", ours, theirs, text, "at least 6", times >= 6)


def cells(rounds: int) -> None:
    supply = CellSupply(SandboxOptions("docker", f"benchmark-{os.getpid()}", CellLimits()), warm_cells=0)
    engine, facts = connect()
    with asyncio.Runner() as runner, closing(engine):
        locked = docker_container(CellLimits(), facts, None)
        config = {"Image": ensure_cell_image(engine, print), "Entrypoint": ["true"], **locked}

        async def cell() -> None:
            await (await backend.start()).destroy()

        async def cpu_inside() -> float:
            """Python's and the guest's part, which the engine's would hide."""
            started = await backend.start()
            try:
                guest = psutil.Process(engine.api.inspect_container(started.id)["State"]["Pid"])
                return sum(sum(one.cpu_times()[:2]) for one in (guest, *guest.children()))
            finally:
                await started.destroy()

        def bare_container() -> None:
            """With a cell's settings, so that the engine does the same work for both."""
            container = engine.api.create_container_from_config(config)["Id"]  # type: ignore[no-untyped-call]
            try:
                engine.api.start(container)
                if engine.api.wait(container)["StatusCode"]:
                    raise SystemExit("the baseline's container failed")
            finally:
                engine.api.remove_container(container, force=True, v=True)

        try:
            backend, _ = runner.run(supply.open())
            taken = interleave(
                rounds,
                {"cell": partial(_cpu, lambda: runner.run(cell())), "true": partial(_cpu, bare_container)},
            )
            inside = [runner.run(cpu_inside()) for _ in range(_CELLS_A_TURN)]
        finally:
            runner.run(supply.aclose())
    compare("A cell's CPU", taken["cell"], taken["true"], 2.0)
    row("Of that, the processes in the cell", ms(inside))


def _cpu(work: Callable[[], None]) -> float:
    settle()
    before = busy_seconds()
    for _ in range(_CELLS_A_TURN):
        work()
    settle()  # The engine tidies up after it has answered.
    return (busy_seconds() - before) / _CELLS_A_TURN


def actions(site: str, rounds: int) -> None:
    url, commands = f"{site}/form", ("click", "fill")
    with side_by_side() as (server, floor):

        def ours(command: str) -> float:
            server.warm_up()
            arguments = {"url": url, "command": command}
            return float(server.client.run(skills.skill(skills.REPEAT_ACTION), args=arguments).json())

        measures: dict[str, Callable[[], float]] = {}
        for command in commands:
            measures[command] = partial(ours, command)
            measures[f"floor {command}"] = partial(floor.one_action, url, command)
        taken = interleave(rounds, measures)
    for command in commands:
        compare(f"An acting command: `{command}`", taken[command], taken[f"floor {command}"], 1.5)
