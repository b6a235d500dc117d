"""Ways in which a page says that its list goes on."""

from tests.support.pagers import OWN_LINKS, PAGERS, listing


async def test_a_list_with_a_pager_is_not_whole(open_browser, make_site):
    ends = [*PAGERS, *OWN_LINKS]
    site = make_site({f"/{number}": listing(end) for number, end in enumerate(ends)})
    browser = await open_browser(site)
    for number, end in enumerate(ends):
        await browser("goto", site.url(f"/{number}"))
        await browser("extract", "tr.row", "n=")
        if end in PAGERS:
            assert "goes on" in (await browser.error("expect-rows", "--whole")).message
        else:
            assert await browser("expect-rows", "--whole") == "2 rows"
