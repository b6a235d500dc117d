"""Which of a step's writes it was for, among those that a page sends by itself. Pure."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from skillcell_server.authoring.read_values import outcome_of
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.outcomes.seen_writes import SeenWrite, reports_failure
from skillcell_server.policy.sites import Sites

_MOST_WRITES = 5


class TellingWrites:
    def __init__(
        self,
        steps: Sequence[Step],
        sites: Sites,
        rule: Callable[[SeenWrite], str],
        answer: Callable[[Step, SeenWrite], object],
    ) -> None:
        self._sites, self._rule, self._answer = sites, rule, answer
        self._on_loading = [
            one for step in steps for one in outcome_of(step).writes if one not in _caused(step)
        ]
        self._when_idle = [one for step in steps for one in _caused(step) if not one.during_command]

    def of(self, step: Step, typed: Collection[str]) -> list[SeenWrite]:
        """The last of each kind."""
        sent = [
            one for one in _caused(step) if one.went and one.status not in (0, 307, 308) and self._rule(one)
        ]
        if not sent:
            return []
        if sent[-1].is_navigation:
            # A refused write, such as a draft, does not matter if the form then sent the same text.
            sent = [one for one in sent if not self._failed_beside(step, one, sent[-1], typed)]
        repeated = [rule for rule, count in Counter(map(self._rule, self._when_idle)).items() if count > 1]
        background = {*map(self._rule, self._on_loading), *repeated}
        rare = [w for w in sent if self._is_own(w) and (w.is_navigation or self._rule(w) not in background)]
        with_text = [one for one in sent if any(len(text) > 3 and one.holds(text) for text in typed)]
        prompt = [one for one in sent if one.during_command and not one.is_beacon]
        # One endpoint may serve all of a site's calls, and a site's API may be on another domain.
        stayed = outcome_of(step).url == step.url_before and step.command not in ("fill", "type")
        posted = [
            w for w in prompt if stayed and w.method == "POST" and (self._is_own(w) or self._answer(step, w))
        ]
        telling = (
            [one for one in rare if one in prompt or one in with_text]
            or [one for one in with_text if not one.is_beacon]
            or [one for one in rare if not one.is_beacon]
            or posted
        )
        return list({self._rule(one): one for one in telling}.values())[-_MOST_WRITES:]

    def others_may_change_data(self, step: Step) -> bool:
        """Whether it caused any write that pages do not also send as they load."""
        loading = set(map(self._rule, self._on_loading))
        sent = (one for one in _caused(step) if one.went and self._is_own(one) and not one.is_beacon)
        return any(self._rule(one) not in loading and one.write.operations != {"query"} for one in sent)

    def _failed_beside(self, step: Step, write: SeenWrite, form: SeenWrite, typed: Collection[str]) -> bool:
        """Whether a script's write was turned down, and the form has all the typed text that it had."""
        held = [text for text in typed if write.holds(text)]
        is_copy = not write.is_navigation and bool(held) and all(map(form.holds, held))
        return is_copy and reports_failure(self._answer(step, write))

    def _is_own(self, write: SeenWrite) -> bool:
        return write.own_site or self._sites.covers(write.url)


def _caused(step: Step) -> list[SeenWrite]:
    """What follows a form's own request comes from the next page."""
    writes = [one for one in outcome_of(step).writes if one.touched or step.command == "fetch"]
    forms = [index for index, one in enumerate(writes) if one.is_navigation]
    return writes[: forms[-1] + 1] if forms else writes
