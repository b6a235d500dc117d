from contextlib import closing

import pytest

from tests.apps.guard.sessions import GuardedSessions


@pytest.fixture(scope="module")
def sessions(service):
    with closing(GuardedSessions(service)) as guarded:
        yield guarded
