"""Which files an MCP server may send, by where it was started."""

from pathlib import Path

import pytest

from skillcell.errors import SkillcellError
from skillcell.mcp.workspace import Workspace


@pytest.mark.parametrize("is_repository", [False, True])
def test_a_home_folder_and_those_above_it_are_no_project(tmp_path, is_repository):
    home, link = tmp_path / "home", tmp_path / "link"
    (home / "shop").mkdir(parents=True)
    link.symlink_to(home)
    if is_repository:
        (home / ".git").mkdir()
    private, own = home / "taxes.txt", home / "shop/list.txt"
    private.write_text("private")
    own.write_text("own")

    def started_in(folder):
        return Workspace(folder, {"HOME": str(home)}, "default", "en")

    for folder in (home, link, tmp_path, Path("/")):
        with pytest.raises(SkillcellError, match="has no project"):
            started_in(folder).read([str(private)])
    assert started_in(home / "shop").read(["list.txt"]) == {"list.txt": b"own"}
    with pytest.raises(SkillcellError, match="may not be sent"):
        started_in(home / "shop").read([str(private)])
