"""Changes of data that look like changes of the page, and the other way round. No browser is needed."""

from xml.etree import ElementTree

import pytest

from skillcell_server.authoring.repair.columns import ColumnSearch, column_of
from skillcell_server.authoring.repair.elements import ElementSearch, record_of
from skillcell_server.authoring.repair.expected_writes import ExpectedWrites
from skillcell_server.authoring.repair.outline import read_outline
from skillcell_server.authoring.repair.recorded import RecordedPage, RecordedRun, RecordedStep, StepWrite
from skillcell_server.authoring.repair.rows import RowSearch
from skillcell_server.browser.outcomes.seen_writes import SeenWrite
from skillcell_server.browser.recording.recording import FORM
from skillcell_server.policy.sites import Sites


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


def stand_in(before, after):
    [control] = [node for node in outline(before) if node.tag in ("a", "button")]
    winner = ElementSearch(control).choose(outline(after)).winner
    return winner and winner.thing.text


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("Save", "Save now", True),
        ("Approve", "Don't approve", False),
        ("Archive", "Undo archive", False),
        ("Archive", "Archive all", False),
        ("Save", "Save and publish", False),
        ("Save", "Save as new", False),
        ("Save", "Save a copy", False),
    ],
)
def test_an_added_word_may_change_what_a_button_does(old, new, is_same):
    assert stand_in(f'<button id="a">{old}</button>', f'<button id="b">{new}</button>') == (
        new if is_same else None
    )


@pytest.mark.parametrize(
    ("new", "is_same"), [("Watch", True), ("Unfollow", False), ("Stop following", False)]
)
def test_a_toggle_is_not_taken_in_its_other_state(new, is_same):
    link = '<a id="follow" href="/toggle">{}</a>'.format
    assert stand_in(link("Follow"), link(new)) == (new if is_same else None)


def test_a_control_for_another_action_or_record_is_not_taken():
    def form(label, state="paid", record=51, field='<textarea name="note"/>'):
        hidden = f'<input type="hidden" name="state" value="{state}"/>'
        hidden += f'<input type="hidden" name="id" value="{record}"/>'
        return f'<form action="/t">{hidden}{field}<button>{label}</button></form>'

    assert stand_in(form("Settle"), form("Finish")) == "Finish"
    assert not stand_in(form("Settle"), form("Finish", state="void"))
    assert not stand_in(form("Settle"), form("Settle", record=53))
    assert not stand_in(form("Settle", field=""), form("Finish", field=""))

    plain = '<form action="/t"><textarea name="note"/><button>{}</button></form>'.format
    assert stand_in(plain("Log in"), plain("Sign in")) == "Sign in"
    assert not stand_in(plain("Change my password"), plain("Export"))

    link = '<p>Your invoice</p><a href="{}">View</a>'.format
    assert stand_in(link("/inv/51"), link("/v2/invoices/51")) == "View"
    assert not stand_in(link("/inv/51"), link("/inv/53"))


ORDER = '<h2>Order</h2><form action="/order"><input name="sku"/>{}</form>'.format
NEWSLETTER = '<h2>Newsletter</h2><form action="/join"><input name="mail"/>{}</form>'.format
STORY = '<main class="top"><h2>{}</h2><a href="{}">Read on</a></main>'.format


@pytest.mark.parametrize(
    ("before", "after", "apart"),
    [
        (ORDER("<button>Send</button>"), NEWSLETTER("<button>Send</button>"), "another form"),
        (ORDER("<button>Send</button>"), ORDER("<div><button>Send now</button></div>"), ""),
        (ORDER('<button name="go">Send</button>'), ORDER('<button name="csv">Export</button>'), "field name"),
        (ORDER('<button name="go">Send</button>'), ORDER('<button name="j_17">Send</button>'), ""),
        (STORY("Storm due", "/storm"), STORY("Bridge closed", "/bridge"), ""),
        (STORY("Storm due", "/storm"), '<aside>Our app is out <a href="/app">Read on</a></aside>', "address"),
    ],
)
def test_a_namesake_is_told_from_the_recorded_control(before, after, apart):
    old, new = ([one for one in outline(page) if one.tag in ("a", "button")][-1] for page in (before, after))
    said = ElementSearch(old).what_sets_apart(new)
    assert apart in said if apart else not said
    assert not (apart and ElementSearch(old).choose(new.page).winner)


def table(columns, mark="number", heading="Pans"):
    heads = "".join(f"<th>{one}</th>" for one in ["Name", *columns])
    rows = "".join(
        f"<tr><td>{name}</td>" + "".join(f'<td class="{mark}">{one}</td>' for one in cells) + "</tr>"
        for name, *cells in zip(["Iron pan", "Copper pot", "Steel wok"], *columns.values(), strict=True)
    )
    page = outline(f"<h2>{heading}</h2><table><thead><tr>{heads}</tr></thead><tbody>{rows}</tbody></table>")
    return [node for node in page if node.tag == "tr"][1:]


def last_column(rows):
    return column_of(rows, [row.children[-1] for row in rows], None, is_list=False)


LOW, HIGH, OTHER = ["12.00", "44.00", "19.90"], ["31.50", "80.00", "22.10"], ["2.40", "1.75", "1.10"]


def test_columns_that_swap_while_their_values_change_are_told_by_their_headers():
    before = table({"Buy price": LOW, "Sell price": HIGH})
    after = table({"Sell price": ["33.00", "85.00", "25.00"], "Buy price": OTHER})
    search = ColumnSearch(last_column(before), after, is_list=False)
    assert search.is_misread(last_column(after))
    assert search.choose().winner.thing.values == ["33.00", "85.00", "25.00"]


@pytest.mark.parametrize(
    ("header", "values", "mark", "is_same"),
    [
        ("Weight", OTHER, "number", False),
        ("Weight", OTHER, "", False),
        ("Cost", HIGH, "number", True),
        ("Cost", OTHER, "price", True),
        ("Unit price", OTHER, "number", True),
    ],
)
def test_a_column_in_anothers_place_is_not_read_for_it(header, values, mark, is_same):
    after = table({header: values}, mark)
    search = ColumnSearch(last_column(table({"Price": HIGH}, mark)), after, is_list=False)
    assert (search.is_misread(last_column(after)), bool(search.choose().winner)) == (not is_same, is_same)


@pytest.mark.parametrize(("heading", "is_same"), [("Open orders (3)", True), ("Cancelled orders", False)])
def test_rows_are_not_followed_into_another_section(heading, is_same):
    before, after = (table({"Price": HIGH}, heading=one) for one in ("Open orders (5)", heading))
    assert bool(RowSearch(before).choose(after[0].page).winner) == is_same


def test_a_held_request_must_carry_the_recorded_buttons_value():
    def sent(job):
        return SeenWrite("POST", "http://a.test/jobs", FORM, f"job={job}")

    page = outline('<form><button name="job" value="backup">Run</button></form>')
    recorded = RecordedRun(str, sent=[StepWrite(1, sent("backup"))])
    recorded.add(RecordedStep(1, "", ("click",), (), RecordedPage("", page[0], [page[-1:]])))
    expected = ExpectedWrites(recorded, b"", Sites.of(["a.test"]), (), replayed=True, same_arguments=True)
    assert expected.differences(sent("backup"), ()) == []
    assert expected.differences(sent("wipe"), ()) == ["its field job has another value"]


@pytest.mark.parametrize(
    ("action", "name", "is_same"),
    [
        ("/pages/2/delete", "Yes, remove it", True),
        ("/pages/2/publish", "Yes, publish it", False),
        ("/pages/2/delete", "No, keep it", False),
        ("/pages/2/delete", "Export", False),
    ],
)
def test_a_lone_button_is_known_by_where_its_form_goes_and_by_most_of_its_name(action, name, is_same):
    form = '<h1>Sure?</h1><form action="{}"><input type="hidden" name="token"/><button>{}</button></form>'
    found = stand_in(form.format("/pages/2/delete", "Yes, delete it"), form.format(action, name))
    assert found == (name if is_same else None)


@pytest.mark.parametrize("wrapper", ["<div>{}</div>", '<div class="new">{}</div>'])
def test_a_field_is_found_in_every_row_though_one_has_a_further_wrapper(wrapper):
    def rows(first, others, *titles):
        cells = [(others if n else first).format(f'<a href="/{n}">{one}</a>') for n, one in enumerate(titles)]
        body = "".join(f'<tr><td class="title">{cell}<button>More</button></td></tr>' for cell in cells)
        page = outline(f"<table><tr><th>Title</th></tr>{body}</table>")
        return [node for node in page if node.tag == "tr"][1:], [node for node in page if node.tag == "a"]

    before, links = rows("{}", "{}", *["Kettle", "Teapot", "Whisk", "Ladle", "Sieve", "Grater"])
    titles = ["Apron", "Mitten", "Skillet", "Funnel", "Peeler", "Tongs"]
    after, _ = rows(wrapper.format("<div>{}</div>"), "<div>{}</div>", *titles)
    search = ColumnSearch(column_of(before, links, None, is_list=False), after, is_list=False)
    assert search.choose().winner.thing.values == titles
