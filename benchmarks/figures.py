"""Interleaved sampling, and figures with their spread."""

import random
import statistics
import time
from collections.abc import Callable, Mapping, Sequence

Samples = Sequence[float]
Measures = Mapping[str, Callable[[], float]]
_RESAMPLES = 500


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def interleave(rounds: int, measures: Measures, first: Measures | None = None) -> dict[str, list[float]]:
    """Each round takes every measure once, in a shuffled order.

    A first round is thrown away. For measures that take long, `first` has shorter ones for it.
    """
    order, samples = random.Random(1), {name: list[float]() for name in measures}
    for number in range(rounds + 1):
        for name in order.sample(list(measures), len(measures)):
            samples[name].append((measures if number else first or measures)[name]())
    return {name: taken[1:] for name, taken in samples.items()}


def percentile(samples: Samples, rank: int) -> float:
    return statistics.quantiles(samples, n=100, method="inclusive")[rank - 1]


def ms(samples: Samples, rank: int = 50) -> str:
    return f"{percentile(samples, rank) * 1000:.1f} ms"


def estimate(figure: Callable[..., float], *series: Samples, rank: int = 50) -> tuple[float, str]:
    """`figure` of the series' percentiles, and as text with its 90% bootstrap interval."""
    draw = random.Random(1)
    value = figure(*(percentile(samples, rank) for samples in series))
    again = [
        figure(*(percentile(draw.choices(s, k=len(s)), rank) for s in series)) for _ in range(_RESAMPLES)
    ]
    return value, f"{value:.2f} ({percentile(again, 5):.2f} to {percentile(again, 95):.2f})"


def ratio(ours: Samples, theirs: Samples, rank: int = 50) -> tuple[float, str]:
    return estimate(lambda a, b: a / b, ours, theirs, rank=rank)


def row(
    measure: str, ours: str, beside: str = "", figure: str = "", target: str = "", met: bool | None = None
) -> None:
    verdict = "" if met is None else ": met" if met else ": MISSED"
    print(f"| {measure} | {ours} | {beside} | {figure} | {target}{verdict} |", flush=True)


def compare(measure: str, ours: Samples, theirs: Samples, most: float, rank: int = 50) -> None:
    value, text = ratio(ours, theirs, rank)
    row(measure, ms(ours, rank), ms(theirs, rank), text, f"{most:g}", value <= most)
