"""Cuts the network of every browser context that a call, a run or a browse has opened."""

from collections.abc import Callable
from contextvars import ContextVar


class Cutoff:
    def __init__(self) -> None:
        self.is_cut = False
        self._cuts: list[Callable[[], None]] = []

    def add(self, cut: Callable[[], None]) -> None:
        if self.is_cut:
            cut()
        else:
            self._cuts.append(cut)

    def cut(self) -> None:
        self.is_cut = True
        while self._cuts:
            self._cuts.pop()()


# Tasks inherit it, so it also reaches the contexts of a sign-in, and work that is shielded from cancelling.
current_cutoff: ContextVar[Cutoff | None] = ContextVar("cutoff", default=None)


def cut_with_current_work(cut: Callable[[], None]) -> None:
    if cutoff := current_cutoff.get():
        cutoff.add(cut)
