"""How long one run takes with the pools warm, beside the floor."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import skills
from benchmarks.figures import compare, estimate, interleave, ms, ratio, row, timed
from benchmarks.floor import running_floor
from benchmarks.server import Server, running_server
from benchmarks.site import USUAL_PAGE_BYTES
from skillcell.client import Result

_LARGE_PAGE_BYTES = 5_000_000


def loader(server: Server, folder: dict[str, bytes], url: str) -> Callable[[], Result]:
    ref = skills.skill(folder)
    return lambda: server.client.run(ref, args={"url": url})


def warm(server: Server, work: Callable[[], object]) -> Callable[[], float]:
    def measure() -> float:
        server.warm_up()
        return timed(work)

    return measure


def write_folder(path: Path, folder: dict[str, bytes]) -> Path:
    for name, content in folder.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def measure(site: str, rounds: int) -> None:
    large, small = f"{site}/?size={_LARGE_PAGE_BYTES}", f"{site}/?size=2000"
    with running_server("docker") as server, running_floor() as floor:
        python, typescript = (
            loader(server, f, site) for f in (skills.LOAD_PAGE, skills.LOAD_PAGE_TYPESCRIPT)
        )
        for run in (python, typescript):
            if run().json()["size"] < USUAL_PAGE_BYTES * 0.9:
                raise SystemExit("the skill did not get the page")
        folder = write_folder(server.home / "project/measured", skills.LOAD_PAGE)
        cli = [str(Path(sys.executable).with_name("skillcell")), "run", str(folder), "--arg", f"url={site}"]

        def command(*words: str) -> Callable[[], object]:
            return lambda: subprocess.run(words, env=server.environ, capture_output=True, check=True)

        def self_timed(folder: dict[str, bytes], url: str) -> float:
            server.warm_up()
            return float(loader(server, folder, url)().json())

        taken = interleave(
            rounds,
            {
                "floor": lambda: floor.load(site),
                "python": warm(server, python),
                "typescript": warm(server, typescript),
                "cli": warm(server, command(*cli)),
                "import": warm(server, command(sys.executable, "-c", "import grpc")),
            },
        ) | interleave(
            max(rounds // 4, 3),
            {
                "command": lambda: self_timed(skills.REPEAT_HTML, small),
                "floor command": lambda: floor.one_more_command(small),
                "large": lambda: self_timed(skills.TIME_LOAD, large),
                "floor large": lambda: floor.load(large),
            },
        )
        server.warm_up()
        back_to_back = [timed(python) for _ in range(rounds)]

    compare("Python skill, p50", taken["python"], taken["floor"], 1.25)
    compare("Python skill, p95", taken["python"], taken["floor"], 1.5, rank=95)
    compare("TypeScript skill, p50", taken["typescript"], taken["floor"], 1.6)
    more, text = estimate(lambda a, b: (a - b) * 1000, taken["command"], taken["floor command"])
    row(
        "One more command",
        ms(taken["command"]),
        ms(taken["floor command"]),
        f"{text} ms more",
        "3",
        more <= 3,
    )
    compare("A 5 MB page", taken["large"], taken["floor large"], 1.5)
    share, text = estimate(lambda c, r, i: (c - r) / i, taken["cli"], taken["python"], taken["import"])
    row(
        "The CLI, less the gRPC call",
        ms(taken["cli"]) + " in all",
        ms(taken["import"]) + " to import grpc",
        text,
        "1.3",
        share <= 1.3,
    )
    row("Back to back, p50", ms(back_to_back), ms(taken["floor"]), ratio(back_to_back, taken["floor"])[1])
    _first_runs(site, max(rounds // 10, 2), taken["floor"])


def _first_runs(site: str, starts: int, floor: list[float]) -> None:
    starting, first = [], []
    for _ in range(starts):
        began = time.perf_counter()
        with running_server("docker") as server:
            starting.append(time.perf_counter() - began)
            first.append(timed(loader(server, skills.LOAD_PAGE, site)))
    row("The server's start", ms(starting))
    row("The first run after it", ms(first), ms(floor), ratio(first, floor)[1])
