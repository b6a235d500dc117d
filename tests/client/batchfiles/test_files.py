"""The files that `run --each` reads, as people and spreadsheets save them, and the lines that it prints."""

import csv
import io
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillcell.batchfiles.lines import result_line
from skillcell.batchfiles.reading import open_inputs
from skillcell.batchfiles.tables import table_inputs
from skillcell.errors import SkillcellError

DECLARED = {"full_name": "string", "price": "number", "count": "integer"}
TABLE = "full_name,price\nJosé,12.5\nAna,3\n"
ROWS = [{"full_name": "José", "price": "12.5"}, {"full_name": "Ana", "price": "3"}]


@pytest.fixture
def read(tmp_path):
    def read(content, declared=DECLARED):
        (path := tmp_path / "inputs").write_bytes(content.encode() if isinstance(content, str) else content)
        with open_inputs(path, declared, read.warned.append) as (count, inputs):
            found = [one.args if isinstance(one.args, dict) else one.args.message for one in inputs]
        assert count == len(found)
        return found

    read.warned = []
    return read


def test_text_above_the_header_is_not_skipped_in_silence(read):
    assert read("sep=,\n,\n" + TABLE) == ROWS and not read.warned
    assert read("Maria,7\n\n" + TABLE) == ROWS
    assert read.warned == ["Line 3 is taken as the header, so nothing above it is run, such as 'Maria,7'"]


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.encode("cp1252"),
        TABLE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace("\n", "\r"),
        "sep=;\r\nfull_name;price\r\nJosé;12,5\r\n;\r\nAna;3",
        'Prices, March,,\n,,\nFull Name , PRICE,\n"José", 12.5,\n="Ana",3,\n,,\n',
        "full_name,price\nJosé,12.5\nfull_name,price\nAna,3\n",
        TABLE.replace("Ana", '\ufeff"full_name",price\nAna'),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(read, content):
    assert read(content) == ROWS


def test_one_column_needs_no_quotes_and_a_skill_that_declares_nothing_takes_the_first_row(read):
    assert read('full_name\nLima, Ana; Dr\n"a\nb"\n') == [
        {"full_name": "Lima, Ana; Dr"},
        {"full_name": "a\nb"},
    ]
    assert read("\na;b\n1;\n", declared={}) == [{"a": "1"}]


@pytest.mark.parametrize(
    ("name", "written", "sent"),
    [
        ("price", "1.234,75", "1234.75"),
        ("price", "1,234.75", "1234.75"),
        ("price", "1\xa0234,5", "1234.5"),
        ("price", "0,125", "0.125"),
        ("count", "1.200.300", "1200300"),
        ("count", "7.0", "7"),
        ("count", "7,5", "7.5"),
        ("full_name", "1.234,75", "1.234,75"),
    ],
)
def test_a_formatted_number_is_sent_plain(read, name, written, sent):
    assert read(f"{name};\n{written};\n") == [{name: sent}]


def test_a_bad_row_is_an_error_of_its_own_that_names_its_line(read):
    long, short, doubtful, good = read('full_name;price\n"a\nb";1;2\nTotal\nc;1.234\nd;1\n')
    assert long.startswith("Line 2 has more cells") and short.startswith("Line 4 has only 1")
    assert "two ways" in doubtful and good == {"full_name": "d", "price": "1"}


def test_a_value_that_is_also_the_only_header_is_not_dropped(read):
    first, same, last = read("word\ncat\nword\ndog\n", {"word": "string"})
    assert (first, last) == ({"word": "cat"}, {"word": "dog"}) and same.startswith("Line 3 is the same")


@pytest.mark.parametrize("row", ["Lima; Ana;2", "Ana", "Ana;1.234"])
def test_a_bad_row_is_still_bad_when_the_failed_inputs_are_tried_again(read, row):
    [bad] = table_inputs(["full_name;price\n", row], DECLARED)
    assert read(f'{{"count": 1}}\n{bad.shown}\n')[1].startswith("Line 2 is no input")


def test_json_lines_keep_their_numbers_and_a_bad_one_stops_no_other(read):
    first, *bad, last = read(
        '{"price": 19.90, "count": null}\n\n[1]\n{"a": 1, "a": 2}\n{"a": NaN}\n{"a"\n{"a": [1]}'
    )
    assert (first, last) == ({"price": "19.90"}, {"a": [1]})
    assert [message[:6] for message in bad] == ["Line 3", "Line 4", "Line 5", "Line 6"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("José,12.5\n", "no header row that names .*full_name"),
        ("price,Price\n1,2\n", "two columns"),
        ('full_name,price\na,1\n"b,2\nc,3\n', "line 3 has a quotation mark"),
        ('[{"price": 1}]', "not JSON Lines"),
        (b"PK\x03\x04", "workbook"),
        pytest.param("price\n" + "1" * 2**21, "a line is longer", id="long"),
    ],
)
def test_a_broken_file_is_refused_before_its_first_input(read, content, cause):
    with pytest.raises(SkillcellError, match=cause):
        read(content)


@settings(max_examples=60)
@given(
    st.lists(st.text('ab ,;\t|"\né', min_size=1).map(lambda text: f"<{text}>"), max_size=4),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_writes_comes_back(names, delimiter):
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(
        [("full_name", "price"), *((name, 1) for name in names)]
    )
    file.seek(0)
    assert [one.args["full_name"] for one in table_inputs(file, DECLARED)] == names


def test_a_long_file_is_not_held_in_memory(tmp_path):
    (path := tmp_path / "inputs").write_text("full_name\n" + ("x" * 2000 + "\n") * 2000)
    tracemalloc.start()
    try:
        with open_inputs(path, DECLARED, pytest.fail) as (count, inputs):
            assert sum(1 for _ in inputs) == count == 2000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


def test_a_document_becomes_one_line_with_its_numbers_and_strings_as_they_were():
    line = result_line("{}", '{\r\n  "a": 1.10,\n\t"b": "  x\\n\u2028 "\n}\n', None, "")
    assert "\n" not in line and "1.10" in line and json.loads(line)["output"]["b"] == "  x\n\u2028 "


@pytest.mark.parametrize("title", ["Price", "Count;2026", "price,,\n\nFull name:,all"])
def test_a_title_that_names_an_argument_is_not_the_header(read, title):
    assert read(f"{title}\n{TABLE}") == ROWS
    assert "is taken as the header" in read.warned[0]


def test_a_value_beyond_the_last_named_column_is_not_dropped(read):
    whole, split = read(",full_name,\n0,Ana,\n1,Smith, John\n")
    assert whole == {"full_name": "Ana"} and "Line 3 has more cells" in split
