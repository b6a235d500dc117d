"""Prometheus metrics."""

from collections.abc import Callable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from skillcell.errors import ExitCode, Reason

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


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

    def gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(f"skillcell_{name}", meaning, registry=self.registry).set_function(read)

    def run_ended(self, outcome: str, timings: Mapping[str, float]) -> None:
        self._runs.labels(outcome.lower()).inc()
        for stage, milliseconds in timings.items():
            self._stages.labels(stage.removesuffix("_ms")).observe(milliseconds / 1000)

    def failed(self, reason: Reason) -> None:
        if reason.exit_code is ExitCode.REFUSED or reason is Reason.OVERLOADED:
            self._refusals.labels(reason.name).inc()
