"""Which steps of a browse a skill has to repeat. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.options import Step
from skillcell_server.policy.scopes import Scope

Numbered = tuple[int, Step]

SAVES_FILES = frozenset({"download", "save-download", "scrape", "pdf", "archive"})
_OPENS_A_PAGE = frozenset({"goto", "back", "forward"})
_LINGERS = frozenset({"wait", "scroll", "hover"})
_PREPARES = frozenset({"viewport", "useragent", "header", "dialog-accept", "dialog-dismiss"})


@dataclass(frozen=True)
class Flow:
    steps: tuple[Numbered, ...]
    first_page: str | None  # to open first, when the steps begin in the middle of a browse

    @property
    def extract(self) -> Step | None:
        return next((step for _, step in self.steps if step.command == "extract"), None)

    @property
    def access(self) -> Scope:
        return max((step.scope for _, step in self.steps), key=list(Scope).index)

    @property
    def needed_approval(self) -> bool:
        return any(step.held for _, step in self.steps)


def whole_flow(steps: Sequence[Step], from_step: int = 0) -> Flow:
    """All that does something, and the last `extract`."""
    if from_step > len(steps):
        message = f"The browse has {len(steps)} steps, so there is no step {from_step}"
        raise SkillcellError(Reason.BAD_USAGE, message, "`skillcell skillify --steps` lists them")
    numbered = list(enumerate(steps, 1))[max(from_step - 1, 0) :]
    output = max((number for number, step in numbered if step.command == "extract"), default=0)
    kept: list[Numbered] = []
    for number, step in numbered:
        if number == output or not _only_looks(step):
            if kept and _overwrites(step, kept[-1][1]):
                kept.pop()
            kept.append((number, step))
    if not output and not any(s.scope is not Scope.READ or s.command in SAVES_FILES for _, s in kept):
        raise SkillcellError(
            Reason.BAD_USAGE,
            "The browse only looked around: it extracted nothing and changed nothing",
            "End it with the answer, as in `skillcell browse extract li title=h2 url=a@href`, and try again",
        )
    first = next((step for _, step in kept if step.command not in _PREPARES), kept[0][1])
    opens = first.command in ("goto", "newtab") or not first.url_before.startswith("http")
    return Flow(tuple(kept), None if opens else first.url_before)


def without_detours(flow: Flow, leaves_no_trace: Callable[[Step], bool]) -> Flow:
    """Less the pages that were opened and left again. `leaves_no_trace` judges the step to one."""

    def wanders(step: Step) -> bool:
        follows_link = step.clicked_link and step.url != step.url_before
        moves = follows_link or step.command in _OPENS_A_PAGE
        return moves and not step.held and not step.changed_cookies and leaves_no_trace(step)

    def detour_starts(kept: list[Numbered]) -> list[int]:
        """Where the steps that only wander, up to now, could be said to begin. The latest first."""
        starts = []
        for index in reversed(range(len(kept))):
            if wanders(step := kept[index][1]):
                starts.append(index)
            elif step.command not in _LINGERS:
                break
        return starts

    kept: list[Numbered] = []
    for number, step in flow.steps:
        starts = detour_starts(kept) if step.command in ("goto", "back") else []
        if step.command == "back" and (home := [i for i in starts if kept[i][1].url_before == step.url]):
            del kept[home[0] :]
            continue
        if step.command == "goto" and starts:
            del kept[starts[-1] :]
        kept.append((number, step))
    if flow.extract:
        end = next(index for index, (_, step) in enumerate(kept) if step is flow.extract) + 1
        if all(step.command in _LINGERS or wanders(step) for _, step in kept[end:]):
            del kept[end:]
    if not kept:
        return flow
    return Flow(tuple(kept), None if kept[0][1].command == "goto" else flow.first_page)


def _only_looks(step: Step) -> bool:
    return step.looks_only or (step.command == "storage" and not step.args)


def _overwrites(step: Step, earlier: Step) -> bool:
    return step.command == earlier.command == "fill" and step.args[0] == earlier.args[0]
