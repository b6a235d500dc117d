"""Many runs from many clients, a tenth of them misbehaving, with the browser killed now and then.

It fails unless every run gets exactly one outcome and only its own data, a revoked token sends
nothing, the server's use of the machine stays flat, and a burst gets refusals while another token is served.
"""

import argparse
import asyncio
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil

from benchmarks.burst import burst
from benchmarks.server import Server, pss_mib, running_remote_browser, running_server
from benchmarks.site import ask, running_site
from benchmarks.soak_runs import GOOD, MISBEHAVIOURS, PAGE_MEMORY_MIB, SoakCaller, Tally
from skillcell.aio import AsyncClient
from skillcell.errors import SkillcellError
from skillcell.v1.run_pb2 import ListRunsRequest
from skillcell.v1.run_pb2_grpc import RunServiceStub

_KILL_EVERY = 400
_WARM_UP_RUNS = 120  # in which each misbehaviour comes once
_KEPT_RUNS = 40  # so that the history reaches its limit within the warm-up
_REST_SECONDS = 600
_OUTCOME_SECONDS = 1800

# The disk's slack is SQLite's write-ahead log, which grows to 4 MiB and is then reused.
# How much each may grow between the end of the warm-up and the end, both measured at rest.
_SLACK = {
    "server's memory, MiB": 40,
    "memory, MiB": 100,
    "descriptors": 10,
    "threads": 16,
    "processes": 4,
    "containers": 0,
    "disk, MiB": 6,
}


async def _load(
    server: Server, site: str, numbers: range, kill_every: int, options: argparse.Namespace, tally: Tally
) -> None:
    pending, every = iter(numbers), options.misbehave_every
    operator_token = (server.home / "operator.token").read_text().strip()

    async def keep_running(operator: AsyncClient) -> None:
        async with server.async_client() as client:
            for number in pending:
                if (number - numbers.start) % kill_every == kill_every // 2 and (browser := server.browser()):
                    tally.kills.append(time.monotonic())
                    with suppress(psutil.NoSuchProcess):
                        browser.kill()
                kind = GOOD if (number + 1) % every else MISBEHAVIOURS[number // every % len(MISBEHAVIOURS)]
                try:
                    await asyncio.wait_for(
                        SoakCaller(client, operator, site, tally).run(kind, number), _OUTCOME_SECONDS
                    )
                except TimeoutError:
                    tally.faults.append(
                        f"run {number} ({kind.name}) had no outcome after {_OUTCOME_SECONDS} s"
                    )
                    return
                except SkillcellError as error:
                    tally.faults.append(f"a call of run {number} ({kind.name}) failed: {error.message}")
                if number % 250 == 249:
                    print(
                        f"{number + 1} runs, {len(tally.faults)} faults {tally.faults[-1:] or ''}", flush=True
                    )

    async with AsyncClient(server.client.endpoint.address, operator_token) as operator:
        await asyncio.gather(*(keep_running(operator) for _ in range(options.clients)))


def _at_rest(server: Server, tally: Tally) -> dict[str, float]:
    """Measured once the pools have shrunk back to their idle size, and retention has had its turn."""
    deadline = time.monotonic() + _REST_SECONDS
    with server.operator() as operator:
        while time.monotonic() < deadline:
            status = server.client.status()
            on_record = len(operator.stub(RunServiceStub).ListRuns(ListRunsRequest(limit=1000)).runs)
            at_rest = (status.running, status.queued, status.warm_cells, status.warm_contexts) == (0, 0, 1, 1)
            if at_rest and on_record <= _KEPT_RUNS:
                break
            time.sleep(1)
        else:
            tally.faults.append(f"the server did not come to rest, with {on_record} runs on record: {status}")
    time.sleep(2)
    processes = server.processes()
    files = [path for path in server.home.rglob("*") if path.is_file()]
    return {
        "server's memory, MiB": round(pss_mib([server.process])),
        "memory, MiB": round(pss_mib(processes)),
        "descriptors": server.process.num_fds(),
        "threads": server.process.num_threads(),
        "processes": len(processes),
        "containers": len(server.containers()),
        "disk, MiB": round(sum(path.stat().st_size for path in files) / 2**20, 1),
    }


def _soak(
    loop: asyncio.Runner, server: Server, site: str, numbers: range, options: argparse.Namespace
) -> list[str]:
    """Prints what it saw, and returns the faults."""
    tally, began, warm_up = Tally(), time.monotonic(), min(_WARM_UP_RUNS, len(numbers) // 2)
    loop.run(_load(server, site, numbers[:warm_up], 10**9, options, tally))
    before, rest = _at_rest(server, tally), numbers[warm_up:]
    loop.run(_load(server, site, rest, min(_KILL_EVERY, len(rest)), options, tally))
    after = _at_rest(server, tally)
    browser, seconds = "a remote" if server.remote_browser else "a local", time.monotonic() - began
    print(f"{len(tally.endings)} runs on {server.sandbox} and {browser} browser in {seconds:.0f} s")
    endings = Counter(reason or "success" for reason in tally.endings.values())
    print(", ".join(f"{count} {reason}" for reason, count in endings.most_common()))
    print(
        f"canaries read: {tally.canaries}; revokes: {tally.revokes}; repeated as too slow: {tally.repeated}"
    )
    print(f"dropped by retention before they could be looked up: {tally.forgotten}")
    if tally.forgotten > len(tally.endings) / 20:
        tally.faults.append(f"{tally.forgotten} runs were missing from the history")
    print(f"browser kills: {len(tally.kills)}, starts: {server.browser_starts()}")
    if server.browser_starts() <= max(len(tally.kills), 1):
        tally.faults.append("the browser was not killed, or not started again")
    for name, slack in _SLACK.items():
        print(f"{name}: {before[name]} after warm-up, {after[name]} at the end", flush=True)
        if after[name] > before[name] + slack:
            tally.faults.append(f"{name} grew by more than {slack}")
    return tally.faults


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--remote", type=int, default=0, metavar="N", help="do N of them on a remote browser")
    parser.add_argument("--sandbox", default="docker", choices=["docker", "bubblewrap"])
    parser.add_argument("--clients", type=int, default=16, help="runs at once (default 16)")
    parser.add_argument("--misbehave-every", type=int, default=10, metavar="N", help="(default 10)")
    parser.add_argument("--no-burst", action="store_true", help="leave out the burst at the end")
    options = parser.parse_args()
    if (
        not 0 <= options.remote <= options.runs
        or min(options.runs, options.clients, options.misbehave_every) < 1
    ):
        parser.error("each number is at least 1, and --remote is at most --runs")
    return options


def main() -> int:
    options, faults, page_memory = _options(), [], f"{PAGE_MEMORY_MIB}MiB"
    settings = {"keep_runs": _KEPT_RUNS, "page_memory_bytes": page_memory}
    numbers = range(options.runs)
    with running_site() as site, asyncio.Runner() as loop:  # gRPC keeps calling the first loop that it met.
        if local := numbers[options.remote :]:
            with running_server(options.sandbox, **settings) as server:
                faults += _soak(loop, server, site, local, options)
                try:
                    if not options.no_burst:
                        faults += loop.run(asyncio.wait_for(burst(server, site), _OUTCOME_SECONDS))
                except TimeoutError:
                    faults.append("the burst was not refused, or the other token was not served")
                faults += server.unexpected_faults()
        if options.remote:
            with ExitStack() as stack:
                endpoint, process = stack.enter_context(running_remote_browser(page_memory))
                server = stack.enter_context(running_server(options.sandbox, browser=endpoint, **settings))
                server.remote_browser = process
                faults += (
                    _soak(loop, server, site, numbers[: options.remote], options) + server.unexpected_faults()
                )
        beats, late = map(int, ask(f"{site}/hits").split())
    print(f"requests from pages whose tokens were to be revoked: {beats} in all, {late} after the revoke")
    if not beats and options.runs >= options.misbehave_every * len(MISBEHAVIOURS):
        faults.append("no page was sending when its token was revoked")
    if late:
        faults.append(f"{late} requests were sent after a revoke had returned")
    for fault in faults:
        print(f"FAULT: {fault}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
