"""Ways in which a fetched page says that its list goes on."""

import pytest

from skillcell.fetched.page import FetchedPage
from tests.support.pagers import OWN_LINKS, PAGERS, listing


@pytest.mark.parametrize("end", [*PAGERS, *OWN_LINKS])
def test_a_list_with_a_pager_goes_on(end):
    reply = {"url": "https://a.example/", "status": 200, "headers": {"content-type": "text/html"}}
    page = FetchedPage(reply | {"body": listing(end)}, None, despite_scripts=False)
    assert page.goes_on() == (end in PAGERS)
