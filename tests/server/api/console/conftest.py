import pytest

from tests.support.console import WebConsole


@pytest.fixture
def console(service):
    return WebConsole(service)


@pytest.fixture
def shop(make_site):
    return make_site({"/": "<form method=post action=/paid><button>Pay now</button></form>", "/paid": "ok"})
