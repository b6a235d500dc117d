"""What a run costs on the test cluster: scripts/test-kubernetes --cost"""

import os
import statistics
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.deployment import deployed
from tests.support.service import eventually, skill
from tests.support.site import Site

RUNS = 20
IDLE_SECONDS = 15
PARTS = {
    "API server and etcd": ("kube-apiserver", "etcd"),
    "scheduler and controllers": ("kube-scheduler", "kube-controller"),
    "PostgreSQL": ("postgres",),
    "browser": ("chrom", "node", "MainThread"),
}


def part_of(process):
    if process.pid == os.getpid():
        return None
    if "skillcell_server" in process.cmdline():
        return "server"
    found = (part for part, names in PARTS.items() if process.name().startswith(names))
    return next(found, "the node and the cell (kubelet, containerd, runc, network plugin, guest)")


def cpu_seconds():
    """Every process in this namespace is the cluster's. One that has ended counts in its parent."""
    used = Counter()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            used[part_of(process)] += sum(process.cpu_times()[:4])
    del used[None]
    return used


def timed(action):
    start, before = time.monotonic(), cpu_seconds()
    result = action()
    return time.monotonic() - start, cpu_seconds() - before, result


def main():
    node = os.environ["CLUSTER_NODE"]
    with (
        deployed(Path(os.environ["CLUSTER_STATE"]), node) as deployment,
        Site({"/": "<p>x"}, address=node) as site,
    ):
        replica = deployment.replicas()[0]
        reader = skill(f"do('goto', {site.url()!r}); print(len(do('html')))", host=node)

        def run():
            start = time.monotonic()
            assert replica.run(reader).json
            return time.monotonic() - start

        def run_warm():
            eventually(lambda: replica.status().warm_cells)
            return run()

        run()
        warm = [run_warm() for _ in range(RUNS)]
        time.sleep(IDLE_SECONDS)  # For the kubelet to finish with the pods so far.
        idle_time, idle, _ = timed(lambda: time.sleep(IDLE_SECONDS))
        busy_time, busy, (drained, _) = timed(
            lambda: ([run() for _ in range(RUNS)], time.sleep(IDLE_SECONDS))
        )

    print(f"{RUNS} runs each, on {os.cpu_count()} cores; load average {os.getloadavg()[1]:.1f}")
    print(f"with a warm pod, p50: {statistics.median(warm) * 1000:.0f} ms")
    print(f"back to back, mean:   {statistics.mean(drained) * 1000:.0f} ms")
    print("CPU seconds per run, above idle:")
    for part, seconds in busy.most_common():
        print(f"  {(seconds - idle[part] * busy_time / idle_time) / RUNS:6.3f}  {part}")


if __name__ == "__main__":
    main()
