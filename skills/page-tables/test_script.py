import json
from pathlib import Path

from script import parse_tables


def table(html):
    [found] = parse_tables(f"<table>{html}</table>")
    return found


def test_the_fixture():
    har = json.loads((Path(__file__).parent / "fixtures/replay.har").read_bytes())
    ferries, fares = parse_tables(har["log"]["entries"][0]["response"]["content"]["text"])
    assert ferries == {
        "caption": "Ferries",
        "headers": ["Route", "Departs / Weekday", "Departs / Sunday"],
        "rows": [["North", "07:00", "09:00"], ["North", "17:30", "18:00"], ["South", "Closed", "Closed"]],
        "spans": [
            {"row": 0, "column": 0, "rowspan": 2, "colspan": 1},
            {"row": 2, "column": 1, "rowspan": 1, "colspan": 2},
        ],
    }
    assert fares["rows"] == [["Adult", "4.50"], ["Child", "2.00"]]


def test_a_span_in_the_middle_pushes_later_cells_aside():
    found = table("<tr><td>a<td rowspan=2 colspan=2>b<td>c<tr><td>d<td>e<tr><td>f")
    assert found["rows"] == [["a", "b", "b", "c"], ["d", "b", "b", "e"], ["f", "", "", ""]]


def test_no_span_leaves_its_group():
    for rowspan in (0, 99):
        found = table(f"<tbody><tr><td rowspan={rowspan}>a<td>b<tr><td>c</tbody><tbody><tr><td>d<td>e")
        assert found["rows"] == [["a", "b"], ["a", "c"], ["d", "e"]]


def test_nonsense_spans_count_as_one():
    assert table("<tr><td colspan=0>a<td colspan=-2>b<td rowspan=x>c")["rows"] == [["a", "b", "c"]]


def test_headings_without_thead_and_a_footer_written_first():
    found = table("<tfoot><tr><th>Sum<td>3</tfoot><tr><td><th>N<tr><th>x<td>3")
    assert (found["headers"], found["rows"]) == (["", "N"], [["x", "3"], ["Sum", "3"]])


def test_a_nested_table_stands_by_itself():
    outer, inner = parse_tables("<table><tr><td>out<table><tr><td>in</table>side<td>b</table>")
    assert (outer["rows"], inner["rows"]) == ([["out side", "b"]], [["in"]])


def test_only_shown_text_counts():
    found = table(
        '<tr><td>1<b>2</b><br>3<span style="display: none">key</span><script>x</script><tr hidden><td>y'
    )
    assert found["rows"] == [["12 3"]]
    assert parse_tables("<div hidden><table><td>a</table></div><table role=presentation><td>b</table>") == []
