"""Changes of data that look like changes of the page, and the other way round. No browser is needed."""

from xml.etree import ElementTree

import pytest

from skillcell_server.authoring.repair.columns import ColumnSearch, column_of
from skillcell_server.authoring.repair.elements import ElementSearch, record_of
from skillcell_server.authoring.repair.outline import read_outline
from skillcell_server.authoring.repair.rows import RowSearch


def outline(body):
    elements = []

    def visit(one, parent):
        text, place = " ".join(" ".join(one.itertext()).split()), len(elements)
        names = [text] if one.tag in ("a", "button") else []
        said = {"own_text": (one.text or "").strip(), "text": text, "chosen": "", "names": names, "label": ""}
        looks = {"takes_text": False, "shown": True, "box": [0, 20 * place, 100, 20]}
        elements.append({"parent": parent, "tag": one.tag, "attributes": one.attrib, **said, **looks})
        for child in one:
            visit(child, place)

    visit(ElementTree.fromstring(f"<html><body>{body}</body></html>"), -1)
    return read_outline(elements, str)


def innermost(page, text):
    return [node for node in page if node.text == text][-1]


def search_for(text, before, after):
    recorded = column_of(before[:1], [innermost(before, text)], None, is_list=False)
    return ColumnSearch(recorded, after[:1], is_list=False)


def news(*titles, mark="title"):
    cards = "".join(
        f'<div class="card"><h2 class="{mark}"><a href="/{one}">{one}</a></h2></div>' for one in titles
    )
    return outline(f"<h1>News</h1><div>{cards}</div>")


def test_the_latest_headline_is_not_followed_down_the_list():
    before, after = news("Harbour reopens", "Bridge closed"), news("Storm due", "Harbour reopens")
    search = search_for("Harbour reopens", before, after)
    assert not search.is_misread(column_of(after[:1], [innermost(after, "Storm due")], None, is_list=False))
    assert search.choose().winner.thing.values == ["Storm due"]
    assert record_of(innermost(before, "Harbour reopens")).classes == {"card"}


def test_an_old_value_under_a_new_name_wins_nothing():
    before = outline("<dl><dt>Balance</dt><dd>1,204.50 EUR</dd></dl>")
    after = outline("<dl><dt>Last month</dt><dd>1,204.50 EUR</dd><dt>Balance</dt><dd>80.00 EUR</dd></dl>")
    assert search_for("1,204.50 EUR", before, after).choose().winner is None


@pytest.mark.parametrize(
    ("buttons", "expected"),
    [
        (["Save draft", "Save and close"], "Save draft"),
        (["Save and close"], None),
        (["Export", "Save and close"], None),
    ],
)
def test_a_neighbour_does_not_stand_in_for_a_button(buttons, expected):
    def form(names):
        return outline(f'<form action="/f">{"".join(f"<button>{name}</button>" for name in names)}</form>')

    winner = ElementSearch(innermost(form(["Save", "Save and close"]), "Save")).choose(form(buttons)).winner
    assert (winner and winner.thing.text) == expected


def test_rows_are_found_whole_and_not_in_another_list():
    def page(mark, *orders):
        rows = "".join(
            f'<li class="{mark} r{n % 2}"><b>{one}</b><i>{n}.50</i></li>' for n, one in enumerate(orders)
        )
        links = '<li><a href="/a">Help</a></li><li><a href="/b">Terms</a></li>'
        return outline(f"<h2>Orders</h2><ul>{rows}</ul><h2>More</h2><ul>{links}</ul>")

    search = RowSearch([node for node in page("order", "Kettle", "Teapot") if "order" in node.classes])
    rows = search.choose(page("x", "Whisk", "Ladle", "Kettle")).winner.thing
    assert [row.children[0].text for row in rows] == ["Whisk", "Ladle", "Kettle"]
    assert search.choose(page("x")).winner is None
