"""A record's number may share its segment of an address with a word, as in /issue12."""

import pytest

from skillcell.errors import SkillcellError
from tests.server.authoring.saving import fails, run
from tests.server.authoring.test_generator import ROWS, SITE, calls, draft

SHAPES = ["/issue{}", "/T{}?view=all", "/bug-{}/edit", "/{}.html", "/v12/issue{}"]


@pytest.mark.parametrize("shape", SHAPES)
def test_it_can_be_an_argument(shape):
    made = draft(("goto", SITE + shape.format(12)), ROWS, params=["id=12"])
    assert calls(made, id="7/8")[0].args == (SITE + shape.format("7%2F8"),)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_first_rows_is_read_anew(shape):
    listed = ("extract", "li", "id=b", {"output": '{"items": [{"id": "12"}, {"id": "11"}], "count": 2}'})
    made = draft(("goto", SITE), listed, ("goto", SITE + shape.format(12)), ROWS)
    assert shape.format("{quote(first_id, safe='')}") in made.files["script.py"].decode()


@pytest.mark.parametrize("path", ["/v2", "/oauth2/start", "/issue12", "/issue21", "/a1b2", "/?x=a2"])
def test_a_digit_in_a_name_is_not_one(path):
    with pytest.raises(SkillcellError):
        draft(("goto", SITE + path), ROWS, params=["id=2"])


@pytest.mark.slow
def test_a_skill_opens_whichever_record_is_first(cli, make_site, save):
    first = [12]
    pages = {f"/issue{n}": f"<h1>Fault {n}</h1>" for n in (12, 13)}
    site = make_site({"/": lambda _: f"<ul><li><b>{first[0]}</b><li><b>11</b></ul>", **pages})
    listed = [("goto", site.url()), ("extract", "li", "id=b")]
    save(site, [*listed, ("goto", site.url("/issue12")), ("extract", "h1", "title=")])
    first[0] = 13
    assert run(cli).json()["items"] == [{"title": "Fault 13"}]
    first[0] = 14
    fails(run(cli), "answered 404")
