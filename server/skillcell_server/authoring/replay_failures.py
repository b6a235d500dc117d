"""Why a draft does not repeat its browse on the recording, and what to do about it. Pure."""

import json
import re
from collections.abc import Iterator, Sequence

from skillcell.errors import Reason, SkillcellError
from skillcell_server.authoring.draft import SkillDraft
from skillcell_server.authoring.trials import Trial
from skillcell_server.browser.commands.audit_lines import audit_line
from skillcell_server.browser.commands.command import Command
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.page.changing_text import without_elapsed

_LACKED = re.compile(r" has no [A-Z]+ http")
_REQUEST_DIFFERS = (
    "The page asks for something that it did not ask for in the browse. Do the task again in a new browse,"
    " without going back and forth, and `wait` until the page has loaded before the next step"
)
_NO_ELEMENT = (
    "The element may depend on a step that was left out, or its name may change from visit to visit."
    " Try an earlier --from, or repeat the step with a selector of your own"
)
_CHECK_FAILED = (
    "The step did not end as it did in the browse. Do the task again in a new browse, with nothing else"
)
_ROWS_DIFFER = "The list may still have been loading. `wait` for a sign that it is done, and extract again"
_OVER_A_SOCKET = (
    "The rows came over a WebSocket, which a recording does not hold. Write this skill by hand,"
    " with a `wait` for a sign that the list is complete"
)
_VALUE_DIFFERS = "The page's own script makes that value anew on each visit. Extract again without that field"


def replay_failure(draft: SkillDraft, trial: Trial, steps: Sequence[Step]) -> SkillcellError | None:
    lacked = [warning for warning in trial.warnings if _LACKED.search(warning)]
    if trial.failure:
        problem, hint = _failed(draft, trial, trial.failure, steps)
    elif found := next(_differences("", draft.baseline.output, trial.output), None):
        problem, hint = found
    else:
        return None
    if any(step.outcome and step.outcome.by_socket for step in steps[max(draft.kept, default=1) - 1 :]):
        hint = _OVER_A_SOCKET
    elif lacked and not _LACKED.search(problem):
        problem += f". Before that, {'; '.join(lacked[-2:])}"
        hint = hint if hint == _VALUE_DIFFERS else _REQUEST_DIFFERS
    message = f"On its recording the skill does not repeat the browse, so nothing was saved: {problem}"
    return SkillcellError(Reason.TESTS_FAILED, message, hint)


def _failed(
    draft: SkillDraft, trial: Trial, failure: SkillcellError, steps: Sequence[Step]
) -> tuple[str, str]:
    problem = failure.message
    if failure.reason is Reason.SCRIPT_FAILED and not trial.failed_command:
        problem = trial.last_words or problem
    if 0 < trial.failed_number <= len(draft.origins):
        step = steps[(number := draft.origins[trial.failed_number - 1]) - 1]
        problem = f"step {number}, {audit_line(Command(step.command, tuple(step.args)))}: {problem}"
    if failure.reason is Reason.NOT_IN_RECORDING:
        return problem, _REQUEST_DIFFERS
    if failure.reason is Reason.SITE_NOT_ALLOWED:
        return problem, "Name that host in `skillcell browse open --host`, and do the task again"
    if trial.failed_command.startswith("expect-"):
        return problem, _CHECK_FAILED
    return problem, _NO_ELEMENT if "no element matches" in problem else failure.hint


def _differences(path: str, seen: object, replayed: object) -> Iterator[tuple[str, str]]:
    if seen == replayed:
        return
    if (
        isinstance(seen, str)
        and isinstance(replayed, str)
        and without_elapsed(seen) == without_elapsed(replayed)
    ):
        return
    if isinstance(seen, dict) and isinstance(replayed, dict):
        # How many times a list had to be scrolled is not part of its data.
        for key in (key for key in seen | replayed if path or key != "pages"):
            yield from _differences(f"{path}.{key}".lstrip("."), seen.get(key), replayed.get(key))
    elif isinstance(seen, list) and isinstance(replayed, list):
        if len(seen) != len(replayed):
            yield f"the browse saw {len(seen)} rows, and the replay {len(replayed)}", _ROWS_DIFFER
        for index, pair in enumerate(zip(seen, replayed, strict=False)):
            yield from _differences(f"{path}[{index}]", *pair)
    else:
        hint = _ROWS_DIFFER if None in (seen, replayed) else _VALUE_DIFFERS
        yield (
            f"{path or 'the output'} was {json.dumps(seen)[:100]}, and is {json.dumps(replayed)[:100]}",
            hint,
        )
