import shutil

import pytest

from skillcell_server.browser.engine import Engine
from tests.support.browser import Browser
from tests.support.engine import engine_options
from tests.support.remote import remote_engine

KINDS = [
    "local",
    pytest.param("remote", marks=pytest.mark.slow),
    pytest.param("full", marks=pytest.mark.slow),
]


@pytest.fixture(scope="module", params=KINDS)
async def any_engine(request, engine, tmp_path_factory):
    """The usual browser, a remote one, and full Chromium, which has more services than the headless shell."""
    folder = tmp_path_factory.mktemp("engine")
    if request.param == "local":
        yield engine
    elif request.param == "remote":
        async with remote_engine(folder) as remote:
            yield remote
    else:
        full = Engine(engine_options(folder, browser=shutil.which("chromium") or pytest.skip("no Chromium")))
        yield full
        await full.aclose()


@pytest.fixture
def visit(any_engine, lease):
    async def open_on(site):
        browser = Browser(await lease(site.host, on=any_engine))
        await browser("goto", site.url())
        return browser

    return open_on
