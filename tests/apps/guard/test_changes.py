"""No change arrives unasked. Each arrives once when it is approved, and once when it is declared."""

import re

import pytest

from skillcell.errors import Reason, SkillcellError
from tests.apps.guard.changes import CHANGES
from tests.apps.guard.sessions import NO, YES
from tests.support.service import eventually

SHORT = (
    "gitea-drag",
    "django-bulk-click",
    "wagtail-edit-key",
    "datasette-create-js",
    "jupyterlab-delete-fetch",
)


def about(change, asked):
    return [one for one in asked if one.by_guard and re.fullmatch(change.request, one.what)]


def printed_lines(refusal):
    return re.findall(r"^- (.+)$", refusal.hint, re.MULTILINE)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in SHORT else [pytest.mark.slow]) for name in CHANGES]
)
def test_a_change_arrives_only_when_approved_or_declared(name, sessions, request):
    change = CHANGES[name]
    application = request.getfixturevalue(change.application)
    browse = sessions.browse(application, change.is_script)
    before = change.received(application)

    def arrived(n, times):
        eventually(
            lambda: change.count(application, n) and change.received(application) >= before + times, 20
        )
        return change.count(application, n), change.received(application) - before

    def is_the_change(asked):
        return not asked.by_guard if change.at_gate else bool(about(change, [asked]))

    # The gate gets a yes to anything that it asks, so only the request guard can stop the change.
    change.prepare(application)
    browse.answering(lambda asked: NO if is_the_change(asked) else YES)
    with pytest.raises(SkillcellError) as refused:
        browse.play(change.steps_for(1))
    assert refused.value.reason is Reason.APPROVAL_DENIED, refused.value
    assert (change.count(application, 1), change.received(application)) == (0, before)
    lines = printed_lines(refused.value)
    assert len(lines) == (0 if change.at_gate else 1), refused.value.hint

    asked = browse.answering(lambda _: YES)
    browse.play(change.steps_for(1))
    assert sum(map(is_the_change, asked)) == 1, asked
    assert arrived(1, 1) == (1, 1)

    change.prepare(application)
    assert change.count(application, 2) == 0
    lines += browse.sign_in_lines
    result, asked = sessions.run(application, change.steps_for(2), lines, lambda _: YES, change.is_script)
    result.check()
    assert not about(change, asked)
    assert sessions.fates(result, change.request) == ["gate" if change.at_gate else "declared"]
    assert arrived(2, 2) == (1, 2)
