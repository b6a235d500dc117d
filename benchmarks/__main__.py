"""Measure skillcell's speed and print a Markdown table. Run it on a quiet machine."""

import argparse
import os
import platform

import psutil

from benchmarks import growth, idle, latency, throughput
from benchmarks.site import running_site


def main() -> None:
    names = ["latency", "throughput", "idle", "growth"]
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("--only", action="append", choices=names, help="take just these measures")
    parser.add_argument("--rounds", type=int, default=40, help="samples of each latency (default 40)")
    parser.add_argument(
        "--seconds", type=float, default=60, help="of sustained load, for each way (default 60)"
    )
    options = parser.parse_args()
    memory = psutil.virtual_memory().total / 2**30
    cores = len(os.sched_getaffinity(0))
    print(f"{cores} cores, {memory:.0f} GiB, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Measure | skillcell | Beside | Ratio (spread) | Target |\n|---|---|---|---|---|")
    with running_site() as site:
        parts = {
            "latency": lambda: latency.measure(site, max(options.rounds, 3)),
            "throughput": lambda: throughput.measure(site, options.seconds),
            "idle": lambda: idle.measure(site, options.seconds / 3),
            "growth": lambda: growth.measure(site, max(options.rounds // 5, 3)),
        }
        for name in options.only or names:
            parts[name]()


if __name__ == "__main__":
    main()
