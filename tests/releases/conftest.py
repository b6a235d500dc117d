import pytest

from tests.releases.release import extract, released_commits

COMMITS = released_commits()


@pytest.fixture(scope="session", params=COMMITS)
def release(request, tmp_path_factory):
    return extract(COMMITS[request.param], tmp_path_factory.mktemp("release"))
