"""A list that a browse read page by page, as one `extract --next`. Pure."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from skillcell_server.authoring.params import Param, in_url
from skillcell_server.authoring.read_values import Numbered, outcome_of
from skillcell_server.browser.commands.options import Step
from skillcell_server.policy.scopes import Scope

_NAMES_NEXT = re.compile(
    r"next|more|older|pr[oó]xim|seguinte|siguiente|suivant|weiter|mais|[›»→]", re.IGNORECASE
)


def with_pages_joined(
    steps: Sequence[Numbered], params: Sequence[Param]
) -> tuple[list[Numbered], list[Numbered]]:
    """The steps, and those that the joined `extract` stands for."""
    extracts = [index for index, (_, step) in enumerate(steps) if step.command == "extract"]
    if not extracts or {"--next", "--scroll"} & set(steps[extracts[-1]][1].args):
        return list(steps), []
    end = start = extracts[-1]
    last, pages, selectors = steps[end][1], [steps[end][1]], set[str]()
    for index in reversed([one for one in extracts[:-1] if steps[one][1].args == last.args]):
        page = steps[index][1]
        moves = [step for _, step in steps[index + 1 : start] if not _lingers(step)]
        if not moves:
            continue
        selector = _next_selector(page, moves[0], params) if len(moves) == 1 else ""
        if not selector or len(selectors | {selector}) > 1:
            break
        start, pages, selectors = index, [page, *pages], {selector}
    if not selectors:
        return list(steps), []
    items: list[object] = []
    for page in pages:
        rows = json.loads(page.output)["items"]
        # "Load more" keeps the rows that were there.
        items = rows if len(rows) > len(items) and rows[: len(items)] == items else items + rows
    complete = not outcome_of(last).next_selector
    absorbed = list(steps[start + 1 : end + 1])
    by_button = any(step.command == "click" and not _follows_link(step) for _, step in absorbed)
    joined = replace(
        pages[0],
        args=(*last.args, "--next", selectors.pop(), *(() if complete else ("--max-pages", str(len(pages))))),
        scope=Scope.WRITE if by_button else Scope.READ,
        url=last.url,
        output=json.dumps({"items": items, "count": len(items), "pages": len(pages), "complete": complete}),
    )

    return [*steps[:start], (steps[start][0], joined), *steps[end + 1 :]], absorbed


def _lingers(step: Step) -> bool:
    return step.looks_only or step.command in ("wait", "scroll", "hover")


def _follows_link(step: Step) -> bool:
    return step.clicked_link and step.url.partition("#")[0] != step.url_before.partition("#")[0]


def _next_selector(page: Step, move: Step, params: Sequence[Param]) -> str:
    """Empty unless the move was to the list's next page."""
    listed = outcome_of(page)
    if move.command == "goto":
        # With the page as an argument, the skill is for one page.
        before = {param for param in params if any(in_url(param, page.url))}
        if any(any(in_url(param, move.url)) for param in params if param not in before):
            return ""
    if move.command not in ("goto", "click") or move.held:
        return ""
    if listed.next_selector and listed.next_url == move.url and move.url != move.url_before:
        return listed.next_selector
    if move.command == "click" and _NAMES_NEXT.search(f"{move.args[0]} {outcome_of(move).link_text}"):
        return move.args[0]
    return ""
