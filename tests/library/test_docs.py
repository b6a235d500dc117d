import re
import shlex
from pathlib import Path

from skillcell.skills.manifest import FIELDS, read_manifest

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.S)


def test_the_example_manifest_is_sound_and_has_every_field():
    [example] = blocks("manifest.md", "yaml")
    assert read_manifest("example", example.encode()).warnings == ()
    assert set(re.findall(r"^(\w+):", example, re.M)) == set(FIELDS)


def test_the_tutorial_works_as_written(user):
    # The server is shared, so the skill gets a name that no other test has.
    lines = "".join(blocks("tutorial.md", "sh")).replace("headings", "tutorial").splitlines()
    for _, verb, *words in map(shlex.split, lines):
        done = user.as_person(verb, *words, "--yes") if verb == "add" else user(verb, *words)
        done.ok()
    assert "global" in done.err
    assert done.json()["items"][0]["text"] in blocks("tutorial.md", "json")[0]
