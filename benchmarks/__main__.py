"""Measure skillcell's speed and print a Markdown table. Run it on a quiet machine."""

import argparse
import os
import platform

import psutil

from benchmarks import bare, growth, guard, idle, lag, latency, memory, real_task, throughput
from benchmarks.floor import SANDBOXED
from benchmarks.site import running_site


def main() -> None:
    beside_bare = ["warm", "lists", "cells", "actions", "task"]
    names = ["latency", "guard", *beside_bare, "throughput", "idle", "growth", "lag", "memory"]
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument(
        "--only",
        action="append",
        choices=[*names, "bare"],
        help=f"take just these measures; bare is {', '.join(beside_bare)}",
    )
    parser.add_argument("--rounds", type=int, default=40, help="samples of each latency (default 40)")
    parser.add_argument(
        "--seconds", type=float, default=60, help="of sustained load, for each way (default 60)"
    )
    parser.add_argument(
        "--largest", type=int, default=16, help="queued runs that bring 210 MiB each, up to 280 (default 16)"
    )
    parser.add_argument("--inputs", type=int, default=40, help="in each list (default 40)")
    options = parser.parse_args()
    installed = psutil.virtual_memory().total / 2**30
    cores = len(os.sched_getaffinity(0))
    print(f"{cores} cores, {installed:.0f} GiB, {platform.machine()}, Python {platform.python_version()}")
    sandbox = "on" if SANDBOXED else "OFF, since this is root: see scripts/benchmark-as"
    print(f"Chromium's sandbox is {sandbox}\n")
    print("| Measure | skillcell | Beside | Ratio (spread) | Target |\n|---|---|---|---|---|")
    with running_site() as site:
        parts = {
            "latency": lambda: latency.measure(site, max(options.rounds, 3)),
            "guard": lambda: guard.measure(site, max(options.rounds, 3)),
            "warm": lambda: bare.warm_runs(site, max(options.rounds * 3 // 5, 2)),
            "lists": lambda: bare.lists(site, max(options.rounds // 12, 2), max(options.inputs, 1)),
            "cells": lambda: bare.cells(max(options.rounds // 10, 2)),
            "actions": lambda: bare.actions(site, max(options.rounds // 10, 2)),
            "task": lambda: real_task.measure(max(options.rounds // 8, 2)),
            "throughput": lambda: throughput.measure(site, options.seconds),
            "idle": lambda: idle.measure(site, options.seconds / 3),
            "growth": lambda: growth.measure(site, max(options.rounds // 5, 3)),
            "lag": lambda: lag.measure(site, max(options.rounds // 8, 1)),
            "memory": lambda: memory.measure(site, options.largest),
        }
        for name in options.only or names:
            for part in beside_bare if name == "bare" else [name]:
                parts[part]()


if __name__ == "__main__":
    main()
