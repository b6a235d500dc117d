import pytest

from tests.support.cli import Cli, clean_environment


@pytest.fixture
def user(service, tmp_path):
    """The CLI of a user with an empty home folder and project, on the shared server."""
    (tmp_path / "project/.git").mkdir(parents=True)
    (tmp_path / "user").mkdir()
    settings = {name: value for name, value in service.environ.items() if name.startswith("SKILLCELL_")}
    return Cli(clean_environment(HOME=tmp_path / "user", **settings), tmp_path / "project")
