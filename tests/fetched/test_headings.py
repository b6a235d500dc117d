"""`expect-rows --column`, in a browser and on fetched pages."""

from skillcell.errors import SkillcellError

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


async def verdicts(both_ways, body, rows, field):
    """What each of the two says against it."""
    steps = [
        ("goto", both_ways.page(f"<!doctype html>{body}")),
        ("extract", rows, "all=", f"price={field}"),
        ("expect-rows", "--column", "price=Price"),
        ("extract", rows, "all="),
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
