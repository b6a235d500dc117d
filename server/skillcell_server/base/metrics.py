"""Prometheus metrics."""

import asyncio
import time
from collections.abc import Callable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from skillcell.errors import ExitCode, Reason

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_LAG_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 10)
_LAG_SAMPLE_SECONDS = 0.05


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._runs = Counter("skillcell_runs", "Runs that ended", ["outcome"], registry=registry)
        self._refusals = Counter(
            "skillcell_refusals", "Calls and commands refused", ["reason"], registry=registry
        )
        self._stages = Histogram(
            "skillcell_run_stage_seconds",
            "Time in each stage of a run",
            ["stage"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._lag = Histogram(
            "skillcell_event_loop_lag_seconds",
            "How long work that was ready had to wait for the event loop",
            registry=registry,
            buckets=_LAG_SECONDS,
        )

    async def sample_loop_lag(self) -> None:
        due = time.perf_counter() + _LAG_SAMPLE_SECONDS
        await asyncio.sleep(_LAG_SAMPLE_SECONDS)
        lag = max(time.perf_counter() - due, 0)
        # A stall counts for each sample that it kept from being taken, or a long one would look rare.
        while lag >= 0:
            self._lag.observe(lag)
            lag -= _LAG_SAMPLE_SECONDS

    def gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(f"skillcell_{name}", meaning, registry=self.registry).set_function(read)

    def run_ended(self, outcome: str, timings: Mapping[str, float]) -> None:
        self._runs.labels(outcome.lower()).inc()
        for stage, milliseconds in timings.items():
            self._stages.labels(stage.removesuffix("_ms")).observe(milliseconds / 1000)

    def failed(self, reason: Reason) -> None:
        if reason.exit_code is ExitCode.REFUSED or reason is Reason.OVERLOADED:
            self._refusals.labels(reason.name).inc()
