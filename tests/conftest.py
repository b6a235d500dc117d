import signal
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.machine import cheapest_sandbox
from tests.support.service import Service
from tests.support.site import Site

pytest_plugins = [
    "tests.support.company",
    "tests.support.engine",
    "tests.support.images",
    "tests.support.library",
    "tests.support.own_browser",
    "tests.support.postgres",
    "tests.support.sessions",
]

# A shell's background job ignores Ctrl-C, and each command that a test starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def make_site():
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Site(*args, **options))


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One server for the tests that need no settings of their own."""
    service = Service(tmp_path_factory.mktemp("home"))
    try:
        yield service.start()
    finally:
        service.stop()


@pytest.fixture
def make_service(tmp_path_factory):
    """Starts servers of the test's own. With warm pools off and on bubblewrap, they cost the least."""
    with ExitStack() as stack:

        def make(home=None, *, start=True, **settings):
            cheap = {"warm_cells": 0, "warm_contexts": 0, "sandbox": cheapest_sandbox()}
            service = Service(home or tmp_path_factory.mktemp("home"), **cheap | settings)
            stack.callback(service.stop)
            return service.start() if start else service

        yield make
