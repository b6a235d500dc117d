"""A skill saved from one browse is right on other data, or fails loudly. The tasks are in tasks/."""

import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from skillcell.client import Client
from skillcell.config import socket_path
from tests.apps.__main__ import APPLICATIONS
from tests.apps.tasks import datasette_tasks, django_tasks, gitea_tasks, jupyterlab_tasks, wagtail_tasks
from tests.apps.tasks.runner import LoudFailure, Operator, carry_out
from tests.support.machine import cheapest_sandbox
from tests.support.service import Service

RUNS = int(os.environ.get("TEST_APPS_RUNS", "5"))
TASKS = {
    "gitea": gitea_tasks.TASKS,
    "django": django_tasks.TASKS,
    "wagtail": wagtail_tasks.TASKS,
    "datasette": datasette_tasks.TASKS,
    "jupyterlab": jupyterlab_tasks.TASKS,
}


def case(application, kind):
    name = application + re.sub("[A-Z]", r"-\g<0>", kind.__name__).lower()
    return pytest.param(name, application, kind, id=name, marks=() if kind.is_short else pytest.mark.slow)


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    """An agent and an operator, on a server apart from the shared one, since tasks install global skills."""
    service = Service(tmp_path_factory.mktemp("home"), sandbox=cheapest_sandbox())
    try:
        address = f"unix:{socket_path(service.start().home)}"
        with Client(address, service.token()) as agent, Client(address, service.token("operator")) as other:
            yield agent, Operator(other)
    finally:
        service.stop()


@pytest.fixture(scope="module", autouse=True)
def busy_cores():
    """With TEST_APPS_BUSY, a process spins on each core. It ends by itself if this one is killed."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    count = len(os.sched_getaffinity(0)) if os.environ.get("TEST_APPS_BUSY") else 0
    spinners = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


@pytest.fixture(scope="module")
def tally(request):
    counts = Counter({"right": 0, "failed loudly": 0, "wrong with exit 0": 0})
    yield counts
    plugins = request.config.pluginmanager
    with plugins.getplugin("capturemanager").global_and_fixture_disabled():
        print(f"\nTasks, {RUNS} runs each:", ", ".join(f"{n} {verdict}" for verdict, n in counts.items()))


@pytest.fixture(scope="module")
def seeded():
    """Gives an application by name, one at a time. Other tests change the data of the shared ones."""
    started = {}

    def application(name):
        if name not in started:
            for earlier in started.values():
                earlier.stop()
            started[name] = APPLICATIONS[name]().start()
        return started[name]

    yield application
    for one in started.values():
        one.stop()


@pytest.mark.parametrize(
    ("name", "application", "kind"), [case(name, kind) for name, kinds in TASKS.items() for kind in kinds]
)
def test_task(name, application, kind, seeded, clients, tally):
    try:
        carry_out(name, kind(seeded(application)), *clients, RUNS)
    except LoudFailure as failure:
        print(f"{name} failed loudly: {failure}")
        tally["failed loudly"] += 1
        raise
    except AssertionError as failure:
        print(f"{name} was wrong with exit 0: {failure}")
        tally["wrong with exit 0"] += 1
        raise
    tally["right"] += 1
