"""Reading a site under the guard, with no rule and no grant, asks at most one question and breaks no page."""

import time

import pytest

from tests.apps.guard.sessions import UNTIL_CLOSED, YES
from tests.apps.guard.tours import TOURS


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
    views, addresses = 0, set()
    for wanted, *steps in TOURS[name](application):
        browse.play(steps)
        assert wanted.casefold() in shown(browse, wanted), steps
        views += 1
        addresses.add(browse.do("url"))
    print(f"{name}: {views} views at {len(addresses)} addresses, asked {asked}")
    assert len(asked) <= 1, asked
    assert views >= (18 if name == "jupyterlab" else 50)
