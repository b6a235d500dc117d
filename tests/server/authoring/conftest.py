import secrets

import pytest

from tests.server.authoring.saving import saver
from tests.support.cli import cli_for
from tests.support.machine import cheapest_sandbox
from tests.support.service import Service


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    """A server apart from the shared one, since these tests install global skills."""
    service = Service(tmp_path_factory.mktemp("home"), sandbox=cheapest_sandbox())
    try:
        yield service.start()
    finally:
        service.stop()


@pytest.fixture
def cli(workshop, tmp_path):
    """In a slot of its own, so that its latest browse is the test's."""
    return cli_for(workshop, tmp_path).using(SKILLCELL_SLOT=f"slot{secrets.token_hex(4)}")


@pytest.fixture
def save(cli):
    return saver(cli)
