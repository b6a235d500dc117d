"""What skillify tells the author about a skill's weak points."""

import pytest

from tests.server.authoring.test_generator import SITE, draft


@pytest.mark.parametrize("cell", ["td:nth-child(3)", "td >> nth=2", "td:last-child a@href", "xpath=td[3]"])
def test_a_field_that_is_found_by_position_is_named(cell):
    def notes(price):
        made = draft(("goto", SITE), ("extract", "tr", "name=td.name", f"price={price}"))
        return [note for note in made.notes if "by position" in note]

    [note] = notes(cell)
    assert "position: price." in note
    assert notes("td.price") == []
