"""Reading a site under the guard, with no rule and no grant, asks at most one question and breaks no page."""

import time

import pytest

from tests.apps.guard.sessions import HEARTBEAT, UNTIL_CLOSED, YES
from tests.apps.guard.tours import TOURS
from tests.support.service import eventually

# These look like reading, but each sends a write. So each costs a question besides the tour's.
WRITING_VIEWS = {
    "wagtail": (
        [("goto", "/admin/pages/4/edit/"), ("click", "[data-side-panel-toggle=preview]")],
        "POST /admin/pages/4/edit/preview/",
    ),
}


def shown(browse, wanted):
    """The page's text, as soon as it holds what is wanted."""
    deadline = time.monotonic() + 10
    while wanted.casefold() not in (text := " ".join(browse.do("text").split()).casefold()):
        if time.monotonic() > deadline:
            break
    return text


@pytest.mark.slow
@pytest.mark.parametrize("name", TOURS)
def test_a_reading_tour_asks_at_most_one_question(name, sessions, request):
    application = request.getfixturevalue(name)
    browse = sessions.browse(application)
    asked = browse.answering(lambda one: UNTIL_CLOSED if one.by_guard else YES)
    views = set()
    for wanted, *steps in TOURS[name](application):
        browse.play(steps)
        text = shown(browse, wanted)
        assert wanted.casefold() in text, steps
        views.add((browse.do("url"), text))
    print(f"{name}: {len(views)} views at {len({url for url, _ in views})} addresses, asked {asked}")
    assert len(asked) <= 1, asked
    assert len(views) >= 50

    if name in WRITING_VIEWS:
        steps, write = WRITING_VIEWS[name]
        before = len(asked)

        def further():
            browse.do("url")  # A question comes with a command.
            return [one.what for one in asked[before:] if HEARTBEAT not in one.what]

        browse.play(steps)
        assert eventually(further) == [write]
