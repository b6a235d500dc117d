import pytest

from skillcell_server.browser.engine import Engine
from tests.support.engine import engine_options


@pytest.fixture
async def make_engine(tmp_path):
    made = []

    def make(**changes):
        made.append(Engine(engine_options(tmp_path / str(len(made)), **changes)))
        return made[-1]

    yield make
    for each in made:
        await each.aclose()
