"""Many runs from many clients, a tenth of them misbehaving, with the browser killed now and then.

It fails unless every run gets exactly one outcome and only its own data, the server's use of the
machine stays flat, and a burst gets refusals while another token is served.
"""

import argparse
import asyncio
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from benchmarks import skills
from benchmarks.burst import burst
from benchmarks.server import Server, pss_mib, running_server
from benchmarks.site import running_site
from skillcell.aio import AsyncClient
from skillcell.errors import Reason, SkillcellError
from skillcell.v1.run_pb2 import GetRunRequest, ListRunsRequest, RunRequest
from skillcell.v1.run_pb2_grpc import RunServiceStub

_CLIENTS = 16
_KILL_EVERY = 400
_WARM_UP_RUNS = 48
_KEPT_RUNS = 40  # so that the history reaches its limit within the warm-up
_POOLS_SHRINK_SECONDS = 45
_OUTCOME_SECONDS = 240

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
# The disk's slack is SQLite's write-ahead log, which grows to 4 MiB and is then reused.
# How much each may grow between the end of the warm-up and the end, both measured at rest.
_SLACK = {
    "memory, MiB": 100,
    "descriptors": 10,
    "threads": 16,
    "processes": 4,
    "containers": 0,
    "disk, MiB": 6,
    "runs on record": 0,
}


@dataclass
class Tally:
    endings: dict[str, str] = field(default_factory=dict)  # by run id; "" is success
    faults: list[str] = field(default_factory=list)
    kills: list[float] = field(default_factory=list)
    forgotten: int = 0  # dropped by retention before they could be looked up


async def _note_ending(client: AsyncClient, run_id: str, told: str, tally: Tally) -> None:
    """The history must come to the outcome that the caller saw."""
    tally.endings[run_id] = told
    try:
        for _ in range(600):
            run = (await RunServiceStub(client.channel).GetRun(GetRunRequest(id=run_id))).run
            if run.outcome:
                break
            await asyncio.sleep(0.1)
    except SkillcellError as error:
        if error.reason is not Reason.NOT_FOUND:
            raise
        tally.forgotten += 1
        return
    # A caller that hung up cannot hear that the browser died first.
    kept = run.failure.reason if run.outcome else "no outcome"
    if told != kept and (told, kept) != ("CANCELLED", "BROWSER_UNAVAILABLE"):
        tally.faults.append(f"run {run_id}: its caller saw {told!r} and the history has {kept!r}")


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
            await _note_ending(client, message.run_id, "CANCELLED", tally)
            return
        if message.HasField("result"):
            results.append(message.result)
    if len(results) != 1:
        tally.faults.append(f"run {number} got {len(results)} results")
        return
    run, output = results[0].run, results[0].output
    reason = run.failure.reason
    await _note_ending(client, run.id, reason, tally)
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
                try:
                    await asyncio.wait_for(_one_run(client, site, number, tally), _OUTCOME_SECONDS)
                except TimeoutError:
                    tally.faults.append(f"run {number} had no outcome after {_OUTCOME_SECONDS} s")
                    return

    await asyncio.gather(*(keep_running() for _ in range(_CLIENTS)))


def _at_rest(server: Server, tally: Tally) -> dict[str, float]:
    """Measured once the pools have shrunk back to their idle size, and retention has had its turn."""
    history = server.client.stub(RunServiceStub)
    deadline = time.monotonic() + 3 * _POOLS_SHRINK_SECONDS
    while time.monotonic() < deadline:
        status = server.client.status()
        on_record = len(history.ListRuns(ListRunsRequest(limit=1000)).runs)
        if (status.running, status.warm_cells, status.warm_contexts, on_record) == (0, 1, 1, _KEPT_RUNS):
            break
        time.sleep(0.5)
    else:
        tally.faults.append(f"the server did not come to rest, with {on_record} runs on record: {status}")
    time.sleep(2)
    processes = server.processes()
    files = [path for path in server.home.rglob("*") if path.is_file()]
    return {
        "runs on record": on_record,
        "memory, MiB": round(pss_mib(processes)),
        "descriptors": server.process.num_fds(),
        "threads": server.process.num_threads(),
        "processes": len(processes),
        "containers": len(server.containers()),
        "disk, MiB": round(sum(path.stat().st_size for path in files) / 2**20, 1),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--sandbox", default="docker", choices=["docker", "bubblewrap"])
    options, tally = parser.parse_args(), Tally()
    with running_site() as site, running_server(options.sandbox, keep_runs=_KEPT_RUNS) as server:
        began = time.monotonic()
        asyncio.run(_load(server, site, range(_WARM_UP_RUNS), 10**9, tally))
        before = _at_rest(server, tally)
        rest = range(_WARM_UP_RUNS, max(options.runs, 2 * _WARM_UP_RUNS))
        asyncio.run(_load(server, site, rest, min(_KILL_EVERY, len(rest)), tally))
        after = _at_rest(server, tally)
        print(f"dropped by retention before they could be looked up: {tally.forgotten}")
        if tally.forgotten > len(tally.endings) / 20:
            tally.faults.append(f"{tally.forgotten} runs were missing from the history")
        endings = Counter(reason or "success" for reason in tally.endings.values())
        print(f"{len(tally.endings)} runs on {options.sandbox} in {time.monotonic() - began:.0f} s")
        print(f"browser kills: {len(tally.kills)}, starts: {server.browser_starts()}")
        if server.browser_starts() <= max(len(tally.kills), 1):
            tally.faults.append("the browser was not killed, or not started again")
        print(", ".join(f"{count} {reason}" for reason, count in endings.most_common()))
        for name, slack in _SLACK.items():
            print(f"{name}: {before[name]} after warm-up, {after[name]} at the end")
            if after[name] > before[name] + slack:
                tally.faults.append(f"{name} grew by more than {slack}")
        try:
            tally.faults += asyncio.run(asyncio.wait_for(burst(server, site), _OUTCOME_SECONDS))
        except TimeoutError:
            tally.faults.append("the burst was not refused, or the other token was not served")
        tally.faults += server.unexpected_faults()
    for fault in tally.faults:
        print(f"FAULT: {fault}")
    return bool(tally.faults)


if __name__ == "__main__":
    sys.exit(main())
