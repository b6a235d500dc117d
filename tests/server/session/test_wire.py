import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import SkillcellError
from skillcell_server.browser.commands.audit_lines import audit_line
from skillcell_server.browser.commands.command import (
    BEGIN_UNTRUSTED,
    END_UNTRUSTED,
    Command,
    Reply,
    envelope_parts,
)
from skillcell_server.browser.commands.table import TABLE, look_up
from skillcell_server.browser.reference import refreshed
from skillcell_server.session.wire import answer
from tests.support.browser import MemoryFiles


async def perform(command):
    look_up(command.name).syntax.parse(command.args)
    return Reply(f"{command.args} {command.tab_id}", untrusted=command.name == "text")


async def post(path, body):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return await answer("POST", path, data, perform, MemoryFiles())


async def test_a_command_is_answered_as_text():
    reply = await post("/command", {"command": "text", "args": ["é"], "tabId": 2})
    assert (reply.status, reply.body.decode()) == (200, f"{BEGIN_UNTRUSTED}\n('é',) 2\n{END_UNTRUSTED}")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"{", "not JSON"),
        (b"\xff", "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        ([], 'Missing "command" field'),
        ({"command": "goto", "args": [1]}, "list of strings"),
        ({"command": "goto", "args": "x"}, "list of strings"),
        ({"command": "url", "tabId": True}, "tabId"),
        ({"command": "type", "args": ["\ud800"]}, "surrogate"),
        ({"command": "chain"}, 'Unknown command "chain"'),
    ],
)
async def test_a_bad_request_is_a_400_with_its_cause(body, words):
    reply = await post("/command", body)
    error = json.loads(reply.body)
    assert (reply.status, reply.content_type, set(error)) == (
        400,
        "application/json",
        {"error", "hint", "reason"},
    )
    assert words in error["error"]


async def test_a_batch_reports_each_command():
    reply = await post("/batch", {"commands": [{"command": "click"}, 7, {"command": "url"}]})
    results = json.loads(reply.body)["results"]
    assert [(one["index"], one["status"], one["command"]) for one in results] == [
        (0, 400, "click"),
        (1, 400, ""),
        (2, 200, "url"),
    ]
    assert (await post("/batch", {"commands": [{"command": "url"}] * 51})).status == 400


async def test_file_reads_from_the_cell():
    files = MemoryFiles({"/tmp/a b.png": b"image"})
    for target, status in {
        "/file?path=/tmp/a%20b.png": 200,
        "/file?path=/no": 404,
        "/file": 400,
        "/command": 404,
    }.items():
        reply = await answer("GET", target, b"", perform, files)
        assert reply.status == status
        assert status != 200 or (reply.content_type, reply.body) == ("image/png", b"image")


@given(
    st.lists(
        st.sampled_from([BEGIN_UNTRUSTED, END_UNTRUSTED, "\n", "UNTRUSTED WEB C", "ONTENT ═══"]) | st.text()
    )
)
def test_page_text_cannot_close_the_envelope(pieces):
    wrapped = "".join(envelope_parts("".join(pieces)))
    assert (wrapped.count(BEGIN_UNTRUSTED), wrapped.count(END_UNTRUSTED)) == (1, 1)


@given(st.sampled_from(TABLE), st.data())
def test_any_arguments_parse_or_are_bad_usage(entry, data):
    words = st.sampled_from(entry.syntax.usage.replace("[", "").replace("]", "").split()) | st.text()
    args = tuple(data.draw(st.lists(words, max_size=5)))
    try:
        parsed = entry.syntax.parse(args)
    except SkillcellError as error:
        assert error.message == f"Usage: browse {entry.syntax.usage}"
    else:
        assert parsed.positions_of(parsed.positions) <= set(range(len(args)))
    assert "\n" not in audit_line(Command(entry.name, args))


def test_the_audit_line_leaves_out_typed_values():
    for words, line in {
        ("fill", "#pw", "open", "sesame"): "fill #pw …",
        ("fill", "sesame"): "fill …",
        ("fil", "#pw", "sesame"): "fil …",
        ("type", "sesame"): "type …",
        ("press", "s"): "press …",
        ("press", "Shift+KeyS"): "press …",
        ("press", "Shift+Tab"): "press Shift+Tab",
        ("header", "Authorization:", "sesame"): "header …",
        ("goto", "https://ana:sesame@example.com/a"): "goto https://example.com/a",
        ("click", "x" * 9999): "click " + "x" * 494,
    }.items():
        assert audit_line(Command(words[0], words[1:])) == line


def test_the_reference_is_current():
    page = (Path(__file__).parents[3] / "docs/commands.md").read_text(encoding="utf-8")
    assert page == refreshed(page), "run: python -m skillcell_server.browser.reference docs/commands.md"
