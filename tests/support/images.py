"""Docker, and the image that cells start from."""

from contextlib import closing

import pytest

from skillcell_runner.image import ensure_cell_image
from tests.support.packaging import docker_engine


@pytest.fixture(scope="session")
def docker_client():
    with closing(docker_engine()) as client:
        yield client


@pytest.fixture(scope="session")
def cell_image(docker_client):
    return ensure_cell_image(docker_client, print)
