import pytest

from tests.support.browser import Browser


@pytest.fixture
def open_browser(lease):
    """Opens a session on these sites, at the first one's front page."""

    async def open_on(*sites, **options):
        browser = Browser(await lease(*(site.host for site in sites)), **options)
        await browser("goto", sites[0].url())
        return browser

    return open_on
