"""Which steps of a browse a skill has to repeat. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from skillcell.errors import Reason, SkillcellError
from skillcell_server.authoring.paged_lists import with_pages_joined
from skillcell_server.authoring.params import Param
from skillcell_server.authoring.read_values import Numbered, outcome_of, with_reads
from skillcell_server.authoring.recorded_writes import RecordedRequests
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.outcomes.seen_writes import json_or_none
from skillcell_server.policy.scopes import Scope

SAVES_FILES = frozenset({"download", "save-download", "scrape", "pdf", "archive"})
_OPENS_A_PAGE = frozenset({"goto", "back", "forward"})
_LINGERS = frozenset({"wait", "scroll", "hover"})
_PREPARES = frozenset({"viewport", "useragent", "header", "dialog-accept", "dialog-dismiss"})


@dataclass(frozen=True)
class Flow:
    steps: tuple[Numbered, ...]
    first_page: str | None  # to open first, when the steps begin in the middle of a browse
    output: tuple[Step, ...] = ()  # the last of them gives the skill's output
    absorbed: tuple[Numbered, ...] = ()  # steps that an `extract --next` does in their place

    @property
    def access(self) -> Scope:
        sends = any(step.command == "fetch" and outcome_of(step).writes for _, step in self.steps)
        scopes = [step.scope for _, step in self.steps] + [Scope.WRITE] * sends
        return max(scopes, key=list(Scope).index)

    @property
    def needed_approval(self) -> bool:
        return any(step.held for _, step in self.steps)


def whole_flow(
    steps: Sequence[Step], from_step: int, params: Sequence[Param], requests: RecordedRequests
) -> Flow:
    """All that does something, and what gives the output."""
    if from_step > len(steps):
        message = f"The browse has {len(steps)} steps, so there is no step {from_step}"
        raise SkillcellError(Reason.BAD_USAGE, message, "`skillcell skillify --steps` lists them")
    numbered = list(enumerate(steps, 1))[max(from_step - 1, 0) :]
    numbered, absorbed = with_pages_joined(_with_json_page(numbered, requests), params)
    output = _output(numbered)
    numbered = with_reads(numbered, params)
    kept: list[Numbered] = []
    for (number, step), (_, following) in zip(numbered, [*numbered[1:], numbered[-1]], strict=True):
        is_source = step.command == "fetch" and following.command == "expect-reply"
        if step in output or is_source or not _only_looks(step):
            if kept and _overwrites(step, kept[-1][1]):
                kept.pop()
            kept.append((number, step))
    if not output and not any(_has_effect(step) for _, step in kept):
        raise SkillcellError(
            Reason.BAD_USAGE,
            "The browse only looked around: it extracted nothing and changed nothing",
            "End it with the answer, as in `skillcell browse extract li title=h2 url=a@href`, and try again",
        )
    first = next((step for _, step in kept if step.command not in _PREPARES), kept[0][1])
    opens = first.command in ("goto", "newtab", "fetch") or not first.url_before.startswith("http")
    return Flow(tuple(kept), None if opens else first.url_before, output, tuple(absorbed))


def without_detours(flow: Flow, leaves_no_trace: Callable[[Step], bool]) -> Flow:
    """Less the pages that were opened and left again. `leaves_no_trace` judges the step to one."""

    def wanders(step: Step) -> bool:
        follows_link = step.clicked_link and step.url != step.url_before
        moves = follows_link or step.command in _OPENS_A_PAGE
        sent = any(write.touched for write in outcome_of(step).writes)
        return moves and not (step.held or sent) and not step.changed_cookies and leaves_no_trace(step)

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
    if flow.output:
        end = next(index for index, (_, step) in enumerate(kept) if step is flow.output[-1]) + 1
        if all(step.command in _LINGERS or wanders(step) for _, step in kept[end:]):
            del kept[end:]
    if not kept:
        return flow
    first_page = None if kept[0][1].command == "goto" else flow.first_page
    return replace(flow, steps=tuple(kept), first_page=first_page)


def _with_json_page(numbered: list[Numbered], requests: RecordedRequests) -> list[Numbered]:
    """A browse that ends on a JSON document has found its answer, however it read it."""
    number, last = next(((n, s) for n, s in reversed(numbered) if s.output or not s.looks_only), numbered[-1])
    if last.output or not (text := requests.json_text("GET", last.url, last.began_at)):
        return numbered
    return [*numbered, (number, Step("json", (), Scope.READ, True, last.url, last.url, output=text))]


def _output(numbered: Sequence[Numbered]) -> tuple[Step, ...]:
    """The last step that gave data. `details` adds to the rows of the steps before it."""
    chain: list[Step] = []
    for _, step in numbered:
        is_data = isinstance(json_or_none(step.output), dict | list) or step.command == "json"
        if step.command == "details":
            chain.append(step)
        elif is_data:
            chain = [step]
    return tuple(chain)


def _has_effect(step: Step) -> bool:
    return step.scope is not Scope.READ or step.command in SAVES_FILES


def _only_looks(step: Step) -> bool:
    if step.command == "fetch":
        return not (outcome_of(step).writes or step.changed_cookies)
    return step.looks_only or (step.command == "storage" and not step.args)


def _overwrites(step: Step, earlier: Step) -> bool:
    return step.command == earlier.command == "fill" and step.args[0] == earlier.args[0]
