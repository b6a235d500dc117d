import pytest

from skillcell.cli.saving import save_under
from skillcell.errors import SkillcellError


@pytest.fixture
def folders(tmp_path):
    out, outside = tmp_path / "out", tmp_path / "outside"
    out.mkdir()
    outside.mkdir()
    (outside / "canary").write_text("untouched")
    (out / "linked").symlink_to(outside)
    (out / "alias").symlink_to(outside / "canary")
    yield out, outside
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"canary": "untouched"}


@pytest.mark.parametrize(
    "name",
    [
        "../outside/canary",
        "{outside}/canary",
        "linked/canary",
        "linked/new/x",
        "a/../../x",
        ".GIT/config",
        "",
    ],
)
def test_a_name_cannot_escape(folders, name):
    out, outside = folders
    with pytest.raises(SkillcellError):
        save_under(out, name.format(outside=outside), b"hostile")
    assert sorted(path.name for path in out.iterdir()) == ["alias", "linked"]


def test_a_link_is_replaced_and_not_written_through(folders):
    path = save_under(folders[0], "alias", b"new")
    assert not path.is_symlink()
    assert path.read_bytes() == b"new"


def test_a_failed_save_leaves_no_partial_file(tmp_path):
    save_under(tmp_path, "a/b/c.txt", b"kept")
    with pytest.raises(SkillcellError, match="Is a directory"):
        save_under(tmp_path, "a/b", b"lost")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["c.txt"]
