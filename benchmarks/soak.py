"""Many runs from many clients, a tenth of them misbehaving, with the browser killed now and then.

It fails unless every run gets exactly one outcome and only its own data, the server's use of the
machine stays flat, and a burst gets refusals while another token is served.
"""

import argparse
import asyncio
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field

import psutil
from sqlalchemy import select

from benchmarks import skills
from benchmarks.burst import burst
from benchmarks.server import Server, pss_mib, running_server
from benchmarks.site import running_site
from skillcell.aio import AsyncClient
from skillcell.v1.run_pb2 import RunRequest
from skillcell.v1.run_pb2_grpc import RunServiceStub
from skillcell_server.store.database import Database
from skillcell_server.store.runs import runs

_CLIENTS = 16
_KILL_EVERY = 400
_WARM_UP_RUNS = 48
_POOLS_SHRINK_SECONDS = 45

_ENTER = 'browse.goto(args()["url"] + "/?enter=" + args()["who"])\n'
_GOOD = _ENTER + 'browse.goto(args()["url"] + "/me")\nemit(browse.text())\n'
# Each script, its timeout, and the reason for which it must end.
_MISBEHAVIOURS = [
    ("import signal\nsignal.signal(15, signal.SIG_IGN)\nsignal.pause()", 2, "TIMED_OUT"),
    ('browse.goto(args()["url"] + "/hang")', 2, "TIMED_OUT"),
    (_ENTER + "import os\nos.abort()", 60, "SCRIPT_FAILED"),
    ("import sys\nwhile True: sys.stderr.write('x' * 65536)", 60, "CELL_MISBEHAVED"),
    ("while True: print('x' * 65536)", 60, "OUTPUT_TOO_LARGE"),
    (_ENTER + "import signal, sys\nprint('cancel me', file=sys.stderr)\nsignal.pause()", 60, "CANCELLED"),
]
# How much each may grow between the end of the warm-up and the end, both measured at rest.
_SLACK = {
    "memory, MiB": 100,
    "descriptors": 10,
    "threads": 16,
    "processes": 4,
    "containers": 0,
    "disk, MiB": 2,
}


@dataclass
class Tally:
    endings: dict[str, str] = field(default_factory=dict)  # by run id; "" is success
    faults: list[str] = field(default_factory=list)
    kills: list[float] = field(default_factory=list)


async def _one_run(client: AsyncClient, site: str, number: int, tally: Tally) -> None:
    script, timeout, expected = _GOOD, 60, ""
    if number % 10 == 9:
        script, timeout, expected = _MISBEHAVIOURS[number // 10 % len(_MISBEHAVIOURS)]
    ref = skills.skill(skills.python_files(script))
    request = RunRequest(skill=ref, args=[f"url={site}", f"who={number}"], timeout_seconds=timeout)
    began, results, call = time.monotonic(), [], RunServiceStub(client.channel).Run(request)
    async for message in call:
        if b"cancel me" in message.stderr:
            call.cancel()
            tally.endings[message.run_id] = "CANCELLED"
            return
        if message.HasField("result"):
            results.append(message.result)
    if len(results) != 1:
        tally.faults.append(f"run {number} got {len(results)} results")
        return
    run, output = results[0].run, results[0].output
    tally.endings[run.id] = reason = run.failure.reason
    browser_was_killed = reason == "BROWSER_UNAVAILABLE" and any(kill > began - 1 for kill in tally.kills)
    if reason != expected and not browser_was_killed:
        tally.faults.append(f"run {number} ended with {reason!r}, not {expected!r}: {run.failure.message}")
    if not reason and output.strip() != f'"who={number}"':
        tally.faults.append(f"run {number} got another run's data: {output}")


async def _load(server: Server, site: str, numbers: range, kill_every: int, tally: Tally) -> None:
    pending = iter(numbers)

    async def keep_running() -> None:
        async with server.async_client() as client:
            for number in pending:
                if number % kill_every == kill_every // 2 and (browser := server.browser()):
                    tally.kills.append(time.monotonic())
                    with suppress(psutil.NoSuchProcess):
                        browser.kill()
                await _one_run(client, site, number, tally)

    await asyncio.gather(*(keep_running() for _ in range(_CLIENTS)))


def _at_rest(server: Server) -> dict[str, float]:
    """Measured once the pools have shrunk back to their idle size."""
    deadline = time.monotonic() + 3 * _POOLS_SHRINK_SECONDS
    while time.monotonic() < deadline:
        status = server.client.status()
        if (status.running, status.warm_cells, status.warm_contexts) == (0, 2, 2):
            break
        time.sleep(0.5)
    time.sleep(2)
    processes = server.processes()
    # The history and the log have limits of their own, which a short soak does not reach.
    files = [
        p
        for p in server.home.rglob("*")
        if p.is_file() and not p.name.startswith(("skillcell.db", "server.log"))
    ]
    return {
        "memory, MiB": round(pss_mib(processes)),
        "descriptors": server.process.num_fds(),
        "threads": server.process.num_threads(),
        "processes": len(processes),
        "containers": len(server.containers()),
        "disk, MiB": round(sum(path.stat().st_size for path in files) / 2**20, 1),
    }


def _check_history(server: Server, tally: Tally) -> None:
    with closing(Database.open(None, server.home)) as database:
        rows = database.call_blocking(
            lambda db: db.execute(select(runs.c.id, runs.c.outcome, runs.c.reason)).all()
        )
    stored = {row.id: row.reason for row in rows if row.outcome}
    for run_id in stored.keys() | tally.endings.keys():
        told, kept = tally.endings.get(run_id), stored.get(run_id)
        # A caller that hung up cannot hear that the browser died first.
        if told != kept and (told, kept) != ("CANCELLED", "BROWSER_UNAVAILABLE"):
            tally.faults.append(f"run {run_id}: its caller saw {told!r} and the history has {kept!r}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--sandbox", default="docker", choices=["docker", "bubblewrap"])
    options, tally = parser.parse_args(), Tally()
    with running_site() as site, running_server(options.sandbox) as server:
        began = time.monotonic()
        asyncio.run(_load(server, site, range(_WARM_UP_RUNS), 10**9, tally))
        before = _at_rest(server)
        rest = range(_WARM_UP_RUNS, max(options.runs, 2 * _WARM_UP_RUNS))
        asyncio.run(_load(server, site, rest, min(_KILL_EVERY, len(rest)), tally))
        after = _at_rest(server)
        _check_history(server, tally)
        endings = Counter(reason or "success" for reason in tally.endings.values())
        print(f"{len(tally.endings)} runs on {options.sandbox} in {time.monotonic() - began:.0f} s")
        print(f"browser kills: {len(tally.kills)}")
        print(", ".join(f"{count} {reason}" for reason, count in endings.most_common()))
        for name, slack in _SLACK.items():
            print(f"{name}: {before[name]} after warm-up, {after[name]} at the end")
            if after[name] > before[name] + slack:
                tally.faults.append(f"{name} grew by more than {slack}")
        tally.faults += asyncio.run(burst(server, site)) + server.unexpected_faults()
    for fault in tally.faults:
        print(f"FAULT: {fault}")
    return bool(tally.faults)


if __name__ == "__main__":
    sys.exit(main())
