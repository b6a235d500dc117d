"""What the author of a generated skill should know or do next. Pure."""

import json
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from skillcell_server.authoring.baseline import Baseline
from skillcell_server.authoring.flow import Flow
from skillcell_server.authoring.program import InputFile, Program
from skillcell_server.authoring.read_values import ReadStep, outcome_of
from skillcell_server.authoring.row_checks import fields_by_position, known_columns
from skillcell_server.authoring.skill_files import Facts
from skillcell_server.browser.commands.options import Step


def notes_on(
    facts: Facts, flow: Flow, program: Program, baseline: Baseline, steps: Sequence[Step]
) -> Iterator[str]:
    pages = [step.url_before for _, step in flow.steps if step.password_field is not None]
    for name in program.secrets:
        if pages and name.startswith(f"{facts.name[:50]}-password"):
            command = f"skillcell secret set {name} --host {urlsplit(pages[0]).netloc}"
            yield f"The password is not kept. To store it, the user runs: {command}"
    for name, url in program.url_secrets.items():
        if name == f"{facts.name[:50]}-http-password":
            command = f"skillcell secret set {name} --host {urlsplit(url).netloc.rpartition('@')[2]}"
            yield f"The password in the URL is not kept. To store it, the user runs: {command}"
    if facts.login:
        yield f"Its sign-in is checked at {facts.login}. If strangers see that page too, give --login URL"
    for file in (word for word in program.words() if isinstance(word, InputFile)):
        named = f" --arg {file.param.name}=NAME" if file.param else ""
        yield f"It uploads a file that each run must bring, under any name: --input FILE{named}"
    for write in facts.rules.undeclarable:
        yield f"No line of `writes:` can allow {write}. Each run will ask a person about it"
    yield from _on_steps(flow)
    if facts.has_rows:
        items = baseline.output["items"]
        for name in (name for name in items[0] if all(item[name] is None for item in items)):
            yield f"The field {name} was null in every row; its selector may be wrong"
        yield from _on_positions(flow.output)
        yield from _on_paging(flow.output[0], steps, flow)
    elif not flow.output and not any(action.command == "expect-write" for action in program.actions):
        yield (
            'It prints only {"done": true}, and its steps sent no write that it could check.'
            " An `extract` of the confirmation would prove that it worked"
        )


def _on_steps(flow: Flow) -> Iterator[str]:
    for number, step in flow.steps:
        first_row = outcome_of(step).first_row
        reads_first = isinstance(step, ReadStep) and step.name.startswith("first")
        if reads_first or (first_row and step.args[0].startswith(first_row)):
            yield (
                f"Step {number} takes the list's first row, whichever that is on the day."
                " To choose a row, give --param with its link's text or its id"
            )
        elif step.command != "extract" and any(":nth-" in arg or "nth=" in arg for arg in step.args[:1]):
            yield f"Step {number} finds its element by position, so a change of layout may mislead it"


def _on_positions(output: Sequence[Step]) -> Iterator[str]:
    unchecked = {
        name: outcome_of(step).columns.get(name, [])
        for step in output
        for name in fields_by_position(step)
        if name not in known_columns(step)
    }
    for name, headings in unchecked.items():
        if len(headings) > 1:
            yield (
                f'The field {name} is found by position, and stood under both "{headings[0]}" and'
                f' "{headings[1]}", so its values may be mixed up.'
                ' Select it by its label, as in dt:text-is("Price") + dd'
            )
    if names := [name for name, headings in unchecked.items() if len(headings) < 2]:
        yield (
            f"These fields are found by position: {', '.join(names)}. If the site adds or moves a column,"
            " they will hold other values and the run will not fail. Prefer a class or an attribute"
        )


def _on_paging(extract: Step, steps: Sequence[Step], flow: Flow) -> Iterator[str]:
    result = json.loads(extract.output)
    if result.get("complete") is False:
        yield (
            f"The list goes on after the {result['pages']} pages that the browse read. The skill stops"
            ' there too, and prints "complete": false. For all of it, remove max_pages and allow_partial'
        )
    elif flow.absorbed:
        yield f"The browse read {result['pages']} pages one by one. The skill follows the list to its end"
    if "complete" in result:
        return
    if selector := outcome_of(extract).next_selector:
        yield (
            "The list has a next page, and the skill reads only this one. For the whole list, extract again"
            f" with --next {selector!r}, and save that"
        )
    pages = {step.url for step in steps if (step.command, step.args) == ("extract", extract.args)}
    if len(pages) > 1:
        yield f"The browse extracted from {len(pages)} pages, and the skill prints only the last one's rows"
