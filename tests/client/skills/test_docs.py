import re
from pathlib import Path

from skillcell.skills.manifest import FIELDS, read_manifest

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.S)


def test_the_example_manifest_is_sound_and_has_every_field():
    [example] = blocks("manifest.md", "yaml")
    assert read_manifest("example", example.encode()).warnings == ()
    assert set(re.findall(r"^(\w+):", example, re.M)) == set(FIELDS)
