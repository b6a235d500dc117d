"""Real applications on loopback. scripts/test-apps runs these tests.

An application starts when a test first asks for it, and is shared from then on. A test that needs the
seeded data untouched calls its `reset()`.
"""

import pytest

from tests.apps.cache import HERE
from tests.apps.datasette import Datasette
from tests.apps.django_sites import DjangoAdmin, Wagtail
from tests.apps.gitea import Gitea
from tests.apps.jupyterlab import JupyterLab
from tests.support.cli import cli_for


def pytest_collection_modifyitems(items):
    """The first test to use an application may have to install it."""
    for item in items:
        if item.path.is_relative_to(HERE):
            item.add_marker(pytest.mark.timeout(900))


def shared(kind):
    @pytest.fixture(scope="session", name=kind.name)
    def fixture():
        with kind() as application:
            yield application

    return fixture


gitea = shared(Gitea)
django = shared(DjangoAdmin)
wagtail = shared(Wagtail)
datasette = shared(Datasette)
jupyterlab = shared(JupyterLab)


@pytest.fixture
def cli(service, tmp_path):
    """The CLI in an empty project, with the shared server as its local one."""
    return cli_for(service, tmp_path)


@pytest.fixture
def signed_in(cli):
    """`browse = signed_in(gitea)` opens a browse and signs in. `browse("text")` gives a command's output."""
    opened = []

    def sign_in(application, *open_options):
        browse_id = cli("browse", "open", "--host", application.host, *open_options).ok().out.strip()
        opened.append(browse_id)

        def browse(*words):
            return cli("browse", "--id", browse_id, "--bare", *words).ok().out

        browse.id = browse_id
        for step in application.sign_in_steps():
            browse(*step)
        return browse

    yield sign_in
    for browse_id in opened:
        cli("browse", "close", browse_id)
