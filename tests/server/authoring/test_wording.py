"""What is kept of a recorded success accepts other successes, and no refusal."""

import json

import pytest

from skillcell_server.authoring.answer_checks import AnswerShape
from skillcell_server.authoring.program import Text
from skillcell_server.browser.outcomes.answers import answer_difference
from skillcell_server.browser.outcomes.wording import has_wording, wording_of

LONG = "A title that is far too long to be shown whole"


@pytest.mark.parametrize(
    ("recorded", "other", "refusal"),
    [
        ("Notiz First angelegt.", "Notiz Second one angelegt.", "Notiz Second one nicht angelegt."),
        ("Notiz First angelegt", "Notiz A title that is far too lo… angelegt", "Notiz Third angelegt"),
        ("Kunde „Ana“ gelöscht", "Kunde „Rui Lima“ gelöscht", "Kunde „Rui“ hat Aufträge"),
        ("1 Zeile geändert", "12 Zeilen geändert", "Keine Zeile geändert"),
        ("Abgelegt am 3. Mai 2030", "Abgelegt am 14. Juni 2031", "Gesperrt am 3. Mai 2030"),
        ("Post an ana@example.com", "Post an rui@example.org", "Keine Post an rui@example.org"),
        ("已保存First", "已保存Second one", "未保存Second one"),
    ],
)
def test_a_message(recorded, other, refusal):
    wording, typed = wording_of(recorded, ["First"]), ["Second one", LONG]
    assert has_wording(other, wording, typed)
    assert not has_wording(refusal, wording, typed)


def test_many_wildcards_end():
    assert not has_wording("a " * 150, "* a " * 30 + "b", [])


@pytest.mark.parametrize(
    ("recorded", "other", "refusals"),
    [
        ({"estado": "guardado"}, {"estado": "guardado"}, [{"estado": "duplicado"}, {}, b"Nada"]),
        ({"gespeichert": True, "id": 4}, {"gespeichert": True, "id": 5}, [{"gespeichert": False, "id": 5}]),
        ({"id": 4}, {"id": 5}, [{"id": 0}, {"id": False}, {"id": ""}, {"id": 5, "grund": "Nein"}]),
        ({"status": 1, "count": 0}, {"status": 1, "count": 3}, [{"status": 2, "count": 0}]),
        ({"fehler": None, "n": 1}, {"fehler": [], "n": 0}, [{"fehler": ["Nein"], "n": 1}]),
        ({"data": {"rc": 0}}, {"data": {"rc": 0}}, [{"data": {"rc": 3}}, {"data": None}]),
        (
            {"ok": True, "message": "First went to Ana"},
            {"ok": True, "message": "B went to Rui Lima"},
            [{"ok": 0, "message": "B went to Ana"}, {"ok": True, "message": "B was here before"}],
        ),
        (
            {"id": 4, "title": "First", "done": False},
            {"id": 5, "title": "B", "done": True},
            [{"title": ["x"]}],
        ),
        ({"redirect": "/notes/4"}, {"redirect": "/notes/b"}, [{"redirect": ""}, {"meldung": "Nein"}]),
        (
            {"updated": 1, "at": "Mon, 3 May 10:00"},
            {"updated": 2, "at": "Tue, 4 May 9:00"},
            [{"updated": 0, "at": "x"}],
        ),
        (True, True, [False, b""]),
        (17, 18, [0, -1]),
    ],
)
def test_an_answer(recorded, other, refusals):
    members = AnswerShape(["First"], ["First"]).expected(recorded)
    expected = [
        key if value is None else f"{key}={json.dumps(value.text if isinstance(value, Text) else value)}"
        for key, value in members.items()
    ]
    assert answer_difference(other, expected, ["B"]) == ""
    assert [one for one in refusals if not answer_difference(one, expected, ["B"])] == []
