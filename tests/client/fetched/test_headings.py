"""`expect-rows --column`, in a browser and on fetched pages."""

import pytest

from skillcell.errors import SkillcellError
from tests.support.site import Response

HEAD = "<thead><tr><th colspan=2>Item<th>{}<tr><td><select><option>All</select></thead>"
ROW = "<tr><td>1<td>Wok<td><b>30</b>"
ARIA = "<div role=grid><div role=row><i role=columnheader>Item</i><i role=columnheader>{}</i></div>"
ARIA += "<div role=row class=r><i role=gridcell>Wok</i><i role=gridcell>30</i></div></div>"
LAYOUTS = [
    (f"<table>{HEAD}<tbody>{ROW}{ROW}</table>", "tbody tr", "td:nth-child(3) b"),
    ("<table><tr><th>No<th>Item<th>{}" + ROW + "</table>", "tr", ":scope > :nth-child(3)"),
    ("<table><tr><th>Item<td>Wok<tr><th>{}<td>30</table>", "table", "tr:nth-child(2) td"),
    ("<dl><dt>Item<dd>Wok<dt>{}<dd>30</dl>", "dl", "dd:nth-of-type(2)"),
    (ARIA, ".r", "i:nth-child(2)"),
]


USUAL = "<dl><dt>Item<dd>Wok<dt>Price<dd>30</dl>"
SHIFTED = "<dl><dt>Item<dd>Pan<dt>Weight<dd>2<dt>Price<dd>80</dl>"
BY_WEIGHT = 'the field price stands under "Weight", not "Price"'


async def verdicts(both_ways, body, rows, field, *flags):
    return await verdicts_after(both_ways, body, ("extract", rows, "all=", f"price={field}", *flags))


async def verdicts_after(both_ways, body, *reads):
    """What each of the two says against it."""
    steps = [
        ("goto", both_ways.page(f"<!doctype html>{body}")),
        *reads,
        ("expect-rows", "--column", "price=Price"),
        ("extract", "body", "all="),
    ]
    try:
        in_browser = await both_ways.in_browser(*steps)
    except SkillcellError as error:
        in_browser = error.message
    said = in_browser, await both_ways.fetched(*steps)
    return [one.rpartition("/page, ")[2] if isinstance(one, str) else "" for one in said]


async def test_a_field_under_another_heading_fails(both_ways):
    for page, rows, field in LAYOUTS:
        for same in "Price", " price ▲ <small>sorted ascending (2)</small>":
            assert await verdicts(both_ways, page.format(same), rows, field) == ["", ""], page
        moved = 'the field price stands under "Old price", not "Price"'
        assert await verdicts(both_ways, page.format("Old price"), rows, field) == [moved, moved], page


async def test_a_lost_heading_fails_and_a_field_that_no_row_has_does_not(both_ways):
    lost = 'the field price stands under no heading, not "Price"'
    assert await verdicts(both_ways, f"<table>{ROW}</table>", "tr", "td:nth-child(3)") == [lost, lost]
    assert await verdicts(both_ways, f"<table>{ROW}</table>", "tr", "td:nth-child(4)") == ["", ""]


async def test_one_late_row_with_another_label_fails(both_ways):
    assert await verdicts(both_ways, USUAL * 6, "dl", "dd:nth-of-type(2)") == ["", ""]
    assert await verdicts(both_ways, USUAL * 5 + SHIFTED, "dl", "dd:nth-of-type(2)") == [BY_WEIGHT] * 2
    assert await verdicts(both_ways, USUAL * 5 + SHIFTED, "dl", 'dt:has-text("Price") + dd') == ["", ""]


async def test_a_later_page_with_another_label_fails(both_ways):
    for second, said in (USUAL.replace("Wok", "Pot"), ""), (SHIFTED, BY_WEIGHT):
        first = f"{USUAL}<a href='{both_ways.page(second)}'>Next</a>"
        assert await verdicts(both_ways, first, "dl", "dd:nth-of-type(2)", "--next", "a") == [said, said]


async def test_a_record_s_page_with_another_label_fails(both_ways):
    reads = ("extract", "a", "url=@href"), ("details", "url", "price=dd:nth-of-type(2)")
    for middle, said in (USUAL, ""), (SHIFTED, BY_WEIGHT):
        links = "".join(f"<a href='{both_ways.page(one)}'>Open</a>" for one in (USUAL, middle, USUAL))
        assert await verdicts_after(both_ways, links, *reads) == [said, said]


async def test_labels_from_details_that_failed_halfway_do_not_count(both_ways):
    answers = iter([Response("Down", status=500), Response(USUAL)] * 2)
    both_ways.site.pages["/unsteady"] = lambda _: next(answers)
    start = both_ways.page(f"<a href='{both_ways.page(USUAL)}'>Open</a><a href=/unsteady>Open</a>")
    before = ("goto", start), ("extract", "a", "url=@href")
    first_try = ("details", "url", "price=dd:nth-of-type(1)")
    after = (
        ("details", "url", "price=dd:nth-of-type(2)"),
        ("expect-rows", "--column", "price=Price"),
        ("extract", "a", "name="),
    )
    with pytest.raises(SkillcellError, match="Row 2"):
        await both_ways.in_browser(*before, first_try)
    expected = await both_ways.in_browser(*after)
    assert await both_ways.fetched(*before, first_try, *after, may_fail=[first_try]) == expected
