"""A draft with `browser: false`, which is offered only if it too repeats the browse. Pure."""

import json
import re
from dataclasses import dataclass, replace

from skillcell_server.authoring.flow import Flow
from skillcell_server.authoring.program import Action, Program, Text
from skillcell_server.authoring.read_values import ReadStep
from skillcell_server.authoring.skill_files import Facts

_ASKS_THE_SERVER = frozenset({"fetch", "expect-reply"})
_ACTS = frozenset({"click", "fill", "select", "press"})
_READS_PAGES = _ACTS | {"goto", "wait", "url", "json", "extract", "details", "first-value"}
_CHECKS = frozenset({"expect-page", "expect-rows"})


@dataclass(frozen=True)
class HttpReading:
    """The options that `over_http` needs. With any of them, only a person may take the browser away."""

    despite_scripts: bool = False
    linked_styles: bool = True

    @property
    def call(self) -> str:
        given = ["despite_scripts=True"] * self.despite_scripts + ["linked_styles=False"] * (
            not self.linked_styles
        )
        return f"over_http({', '.join(given)})"

    def after(self, last_words: str) -> "HttpReading | None":
        """What to try next, if a trial failed only for want of it."""
        if not self.despite_scripts and "despite_scripts=True" in last_words:
            return replace(self, despite_scripts=True)
        if self.linked_styles and "linked_styles=False" in last_words:
            return replace(self, linked_styles=False)
        return None

    @property
    def unproven(self) -> list[str]:
        """What may act otherwise tomorrow, or on other data, with no sign of it in the HTML."""
        return ["scripts"] * self.despite_scripts + ["style sheets on other hosts"] * (not self.linked_styles)

    @property
    def note(self) -> str:
        if not self.unproven:
            return (
                "Plain HTTP gives the same output on the recording, so the skill has `browser: false` and"
                " starts no browser. To keep the browser, remove that line or skillify with --browser"
            )
        return (
            "Plain HTTP gives the same output on the recording, but the skill keeps the browser: the site has"
            f" {' and '.join(self.unproven)}, and without one a run could miss that they change the rows."
            " If you know that they never do, add `browser: false` to SKILL.md for faster runs"
        )


def may_do_without_browser(flow: Flow, facts: Facts, program: Program) -> bool:
    """Leaves out what a replay cannot disprove, since a recording answers whatever the cookies are."""
    if facts.rules.writes or facts.changes_data or facts.irreversible or facts.login_marker:
        return False
    if program.secrets or program.inputs or not flow.output:
        return False
    # A cookie that the next page depends on may have come from a script.
    visits = [step for _, step in flow.steps if step.command == "goto"]
    acts = [step for _, step in flow.steps if step.command in _ACTS]
    if any(step.changed_cookies for step in (*visits[:-1], *acts)):
        return False
    texts = (word for word in program.words() if isinstance(word, Text))
    # Only a page's script sees what stands behind a #.
    if any(re.match(r"https?://.*#", text.text[: hole.start]) for text in texts for hole in text.holes):
        return False
    return all(action.command in _ASKS_THE_SERVER | _READS_PAGES | _CHECKS for action in program.actions)


def reads_pages(program: Program) -> bool:
    return any(action.command not in _ASKS_THE_SERVER for action in program.actions)


def with_every_field_checked(program: Program) -> Program:
    """On a site with scripts, any field may be the one that they come to fill in."""
    actions: list[Action] = []
    rows_check = None
    given = program.actions
    for before, action, after in zip((None, *given), given, (*given[1:], None), strict=False):
        if action.command == "expect-rows" and before:
            actions.append(rows_check := _checking_fields(action, before))
        else:
            actions.append(action)
            if action.command == "details" and rows_check and not (after and after.command == "expect-rows"):
                actions.append(_checking_fields(rows_check, action))
    return replace(program, actions=tuple(actions))


def _checking_fields(check: Action, read: Action) -> Action:
    if not read.step or isinstance(read.step, ReadStep):
        return check
    items = json.loads(read.step.output)["items"]
    filled = [Text(name) for name in items[0] if all(item[name] for item in items)]
    return replace(check, number=read.number, options={**check.options, "fields": [*filled]})
