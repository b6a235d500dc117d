from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.site import Site

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def make_site():
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Site(*args, **options))
