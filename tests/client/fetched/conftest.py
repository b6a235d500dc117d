import pytest

from tests.client.fetched.both_ways import BothWays


@pytest.fixture
async def both_ways(make_site, open_browser):
    site = make_site({"/": "start"})
    return BothWays(site, await open_browser(site, element_seconds=1))
