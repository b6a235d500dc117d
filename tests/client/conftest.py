import pytest

from tests.support.cli import cli_for


@pytest.fixture
def cli(service, tmp_path):
    """The CLI in an empty project, with the shared server as its local one."""
    return cli_for(service, tmp_path)
