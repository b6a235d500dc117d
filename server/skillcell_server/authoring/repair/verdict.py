"""When one candidate is a clear winner. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

_Thing = TypeVar("_Thing")

LEAST_LIKENESS = 0.5
LEAST_LEAD = 0.08
_TIE = 0.02
_MOST_WEIGHED = 12


@dataclass(frozen=True)
class Scored(Generic[_Thing]):
    thing: _Thing
    likeness: float
    is_known: bool  # Something that says what it is agrees, and not only its looks and its place.


@dataclass(frozen=True)
class Choice(Generic[_Thing]):
    ranked: Sequence[Scored[_Thing]]
    winner: Scored[_Thing] | None = None
    problem: str = ""


def choose(
    candidates: Sequence[Scored[_Thing]],
    *,
    likeness_to_others: Callable[[_Thing], float],
    is_same: Callable[[_Thing, _Thing], bool],
) -> Choice[_Thing]:
    """`likeness_to_others` is a candidate's best likeness to anything else that the recorded page had.

    When a control is removed, its neighbour is the most alike. But that is more like its own recorded self.
    """
    ranked = sorted(candidates, key=lambda one: -one.likeness)[:_MOST_WEIGHED]
    near = [one for one in ranked if one.likeness >= LEAST_LIKENESS - LEAST_LEAD]
    leads = [(one, one.likeness - likeness_to_others(one.thing)) for one in near]
    free = [(one, lead) for one, lead in leads if lead >= -_TIE]
    known = [(one, lead) for one, lead in free if one.is_known and one.likeness >= LEAST_LIKENESS]
    if not known:
        return Choice(ranked, problem="nothing on the page is clearly what it used to find")
    best, lead = known[0]
    rivals = [
        one
        for one, _ in free
        if not is_same(one.thing, best.thing) and one.likeness > best.likeness - LEAST_LEAD * one.is_known
    ]
    if rivals or lead <= _TIE:
        return Choice(ranked, problem="several are about as like what it used to find")
    return Choice(ranked, best)
