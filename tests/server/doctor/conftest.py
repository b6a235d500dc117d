import pytest

from tests.support.cli import Cli, clean_environment


@pytest.fixture
def cli(tmp_path):
    return Cli(clean_environment(SKILLCELL_HOME=tmp_path / "home", SETUP_FROM_PACKAGES=1), tmp_path)
