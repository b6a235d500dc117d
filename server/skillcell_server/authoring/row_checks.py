"""The line that tells a list, even an empty one, from a wrong page. Pure."""

import json
import re
from dataclasses import replace

from skillcell.fetched.headings import heading_words
from skillcell_server.authoring.program import Action, Option, Program, Text
from skillcell_server.authoring.read_values import outcome_of
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.outcomes.page_patterns import page_query
from skillcell_server.browser.recording.recording import REDACTED

_NAMES_ROWS = re.compile(
    r"(?<![a-z])(tr|li|article|rows?|items?|results?|hit|card|entry)(?![a-z])", re.IGNORECASE
)
# A bare cell is the first of its kind in the row.
_BY_POSITION = re.compile(
    r":nth-|\bnth=|:(first|last)-(child|of-type)|\bt[dh]\[\d+\]|\+\s*t[dh]\b|^\s*t[dh](@.*)?$"
)
_NAMES_A_PAGE = re.compile(r"p|pg|page.*|offset|start|skip", re.IGNORECASE)


def row_check(action: Action, step: Step, program: Program) -> Action:
    result, outcome = json.loads(step.output), outcome_of(step)
    items, query = result["items"], page_query(step.url)
    searched = any(json.dumps(name) in outcome.search_field for name, _ in query)
    is_list = len(items) > 1 or searched or "complete" in result or bool(_NAMES_ROWS.search(step.args[0]))
    by_page = any(_NAMES_A_PAGE.fullmatch(p.name) or p.value in _page_numbers(query) for p in program.params)
    filled = [name for name in items[0] if all(item[name] for item in items)]
    options: dict[str, Option] = {
        "fields": [Text(name) for name in filled[:1]],
        "columns": known_columns(step),
        "or_empty": [Text(_landmark(step, program))] if is_list else [],
        # An old step does not say whether its list went on.
        "whole": is_list
        and outcome.is_described
        and not (outcome.next_selector or by_page or "complete" in result),
    }
    return Action("expect-rows", (), action.number, options={k: v for k, v in options.items() if v})


def details_checks(action: Action, step: Step, rows_check: Action) -> list[Action]:
    """The pages of records may each have other lines, so a field's place need not hold for all."""
    columns = known_columns(step)
    options = {**rows_check.options, "columns": columns}
    return [replace(rows_check, number=action.number, options=options)] if columns else []


def fields_by_position(step: Step) -> list[str]:
    fields = (arg.partition("=") for arg in step.args[1:])
    return [name for name, _, selector in fields if _BY_POSITION.search(selector)]


def known_columns(step: Step) -> dict[str, Option]:
    """The headings by which the skill can tell that a field found by position is still the same one."""
    columns = outcome_of(step).columns
    headings = ((one, columns[one][0]) for one in fields_by_position(step) if len(columns.get(one, [])) == 1)
    return {name: Text(text) for name, text in headings if heading_words(text) and REDACTED not in text}


def _page_numbers(query: list[tuple[str, str]]) -> list[str]:
    return [value for name, value in query if _NAMES_A_PAGE.fullmatch(name) and value.isdigit()]


def _landmark(step: Step, program: Program) -> str:
    """What the page would still have if its list were empty."""
    outcome = outcome_of(step)
    # With an argument, a heading may name the record that the list belongs to, or count its rows.
    is_fixed = outcome.heading and not (program.params or program.reads or re.search(r"\d", outcome.heading))
    heading = (
        f"h1:has-text({json.dumps(outcome.heading[:60], ensure_ascii=False)})" if outcome.heading else ""
    )
    return (
        outcome.search_field
        or (heading if is_fixed else outcome.list_holder)
        or ("h1" if heading else "body")
    )
