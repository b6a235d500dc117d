"""Runs a second under sustained load, beside the obvious way and the limit that CPU cost sets."""

import asyncio
import os
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import closing

import docker
from playwright.async_api import Browser, Playwright, async_playwright

from benchmarks import skills
from benchmarks.figures import row
from benchmarks.floor import SANDBOXED
from benchmarks.server import busy_seconds, running_server, settle
from skillcell_runner.backend import CellLimits
from skillcell_runner.choose import SandboxOptions, open_backend
from skillcell_runner.image import ensure_cell_image
from skillcell_server.browser.engine import find_browser

CLIENTS = 8
_BACKENDS = ("docker", "bubblewrap")
_PARTS = 3  # each way runs in this many turns, so that a slow minute falls on all of them
_DRAINING_SECONDS = 3
_COST_SAMPLES = 30

Work = Callable[[], Awaitable[object]]


async def _rate(work: Work, seconds: float) -> float:
    """Counts from when the first seconds of load have drained the pools."""
    begin = time.monotonic() + _DRAINING_SECONDS
    end, done = begin + seconds, 0.0

    async def client() -> None:
        nonlocal done
        while (started := time.monotonic()) < end:
            await work()
            finished = time.monotonic()
            # A run that straddles an end of the window counts for its share inside.
            done += max(min(finished, end) - max(started, begin), 0) / (finished - started)

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return done / seconds


async def _load(browser: Browser, url: str) -> str:
    async with await browser.new_context() as context:
        page = await context.new_page()
        await page.goto(url, wait_until="domcontentloaded")
        return await page.content()


def _obvious_way(playwright: Playwright, url: str) -> Work:
    """A new browser loads the page, and `docker run --rm` hands it to a script."""
    with closing(docker.from_env()) as engine:
        image = ensure_cell_image(engine, print)
    script = "import json, sys; print(json.dumps({'size': len(sys.stdin.read())}))"
    command = [
        "run",
        "--rm",
        "-i",
        "--network=none",
        "--read-only",
        "--entrypoint=python3",
        image,
        "-c",
        script,
    ]

    async def run() -> None:
        cell = await asyncio.create_subprocess_exec("docker", *command, stdin=-1, stdout=-1)
        async with await playwright.chromium.launch(
            executable_path=find_browser(None), chromium_sandbox=SANDBOXED
        ) as browser:
            html = await _load(browser, url)
        if b"size" not in (await cell.communicate(html.encode()))[0]:
            raise SystemExit("docker run failed")

    return run


async def _our_rate(backend: str, url: str, seconds: float) -> float:
    ref = skills.skill(skills.LOAD_PAGE)
    with running_server(backend) as server:
        async with server.async_client() as client:
            return await _rate(lambda: client.run(ref, args={"url": url}), seconds)


async def _cpu_cost(work: Work) -> float:
    await work()
    settle()
    before = busy_seconds()
    for _ in range(_COST_SAMPLES):
        await work()
    return (busy_seconds() - before) / _COST_SAMPLES


async def _cell_cost(kind: str) -> float:
    backend = await open_backend(SandboxOptions(kind, f"benchmark-{os.getpid()}", CellLimits()), print)

    async def live_and_die() -> None:
        await (await backend.start()).destroy()

    try:
        return await _cpu_cost(live_and_die)
    finally:
        await backend.aclose()


async def _measure(url: str, seconds: float) -> None:
    rates: dict[str, list[float]] = {name: [] for name in ("obvious", *_BACKENDS)}
    async with async_playwright() as playwright:
        for _ in range(_PARTS):
            rates["obvious"].append(await _rate(_obvious_way(playwright, url), seconds / _PARTS))
            for backend in _BACKENDS:
                rates[backend].append(await _our_rate(backend, url, seconds / _PARTS))
        async with await playwright.chromium.launch(
            executable_path=find_browser(None), chromium_sandbox=SANDBOXED
        ) as browser:
            context_cost = await _cpu_cost(lambda: _load(browser, url))
    obvious = statistics.mean(rates["obvious"])
    for backend in _BACKENDS:
        rate, cell_cost = statistics.mean(rates[backend]), await _cell_cost(backend)
        turns = sorted(ours / theirs for ours, theirs in zip(rates[backend], rates["obvious"], strict=True))
        times = f"{rate / obvious:.2f} ({turns[0]:.2f} to {turns[-1]:.2f})"
        row(
            f"Sustained on {backend}",
            f"{rate:.2f} runs/s",
            f"{obvious:.2f} runs/s",
            times,
            "2",
            rate >= 2 * obvious,
        )
        limit = len(os.sched_getaffinity(0)) / (cell_cost + context_cost)
        costs = f"{cell_cost * 1000:.0f} ms a cell, {context_cost * 1000:.0f} ms a context"
        row(f"Share of the CPU limit on {backend}", costs, f"{limit:.2f} runs/s", f"{rate / limit:.0%}")


def measure(site: str, seconds: float) -> None:
    asyncio.run(_measure(site, seconds))
