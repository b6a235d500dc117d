import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.lookup import skill_paths
from skillcell.skills.shelf import Shelf, project_shelf
from tests.support.library import tree

KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys
from skillcell.skills.shelf import Shelf

class Files(dict):
    def items(self):
        yield "SKILL.md", b"half"
        os.kill(os.getpid(), signal.SIGKILL)

Shelf(pathlib.Path(sys.argv[1])).install("probe", Files())
"""


def test_of_many_at_once_one_wins_whole(tmp_path):
    def install(number):
        try:
            return Shelf(tmp_path).install("probe", {f"dir/{n}": bytes([number]) for n in range(5)}).name
        except SkillcellError as error:
            return error.reason

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(install, range(8)))
    assert results.count(Reason.ALREADY_EXISTS) == 7
    assert tree(tmp_path) == {f"probe/dir/{n}": bytes([results.index("probe")]) for n in range(5)}


def test_nothing_is_overwritten_not_even_an_empty_folder_or_a_dead_link(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "target")
    for name in ("empty", "link"):
        with pytest.raises(SkillcellError, match="never overwritten"):
            Shelf(tmp_path).install(name, {"a": b""})
    assert tree(tmp_path) == {}


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(SkillcellError, match="Cannot write"):
        Shelf(tmp_path).install("probe", {"a": b"", "a/b": b""})
    assert list(tmp_path.iterdir()) == []


def test_a_killed_install_shows_no_skill_and_is_swept(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path], check=False)
    assert killed.returncode == -signal.SIGKILL
    [staging] = tmp_path.iterdir()
    assert staging.stat().st_mode & 0o077 == 0
    assert skill_paths(tmp_path) == []
    Shelf(tmp_path).install("probe", {"a": b"whole"})
    assert tree(tmp_path) == {"probe/a": b"whole"}


def test_every_change_sweeps_what_a_killed_install_left(tmp_path):
    shelf = Shelf(tmp_path)
    shelf.install("probe", {"a": b""})
    for change in (shelf.remove, shelf.restore):
        (left := tmp_path / ".staging-1").mkdir()
        change("probe")
        assert not left.exists()


def test_restore_takes_the_newest_tombstone_of_that_very_name(tmp_path):
    shelf = Shelf(tmp_path)
    for name, content in [("probe", b"1"), ("probe", b"2"), ("probe-2026", b"3")]:
        shelf.install(name, {"a": content})
        assert shelf.remove(name).path.parent == tmp_path / ".tombstones"
    assert skill_paths(tmp_path) == []
    assert tree(shelf.restore("probe")) == {"a": b"2"}
    with pytest.raises(SkillcellError, match="never overwritten"):
        shelf.restore("probe")
    assert len(shelf.tombstones("probe")) == 1


@pytest.mark.parametrize("name", ["../outside", "..", ".tombstones", "", "missing"])
def test_only_a_skill_can_be_removed(tmp_path, name):
    for folder in ("outside", "tier/.tombstones"):
        (tmp_path / folder).mkdir(parents=True)
    with pytest.raises(SkillcellError):
        Shelf(tmp_path / "tier").remove(name)
    assert sorted(os.path.relpath(p, tmp_path) for p in tmp_path.rglob("*")) == [
        "outside",
        "tier",
        "tier/.tombstones",
    ]


def test_a_link_in_a_project_leads_no_write_elsewhere(tmp_path):
    (tmp_path / "canary").mkdir()
    (tmp_path / ".skillcell").symlink_to("canary")
    with pytest.raises(SkillcellError, match="link"):
        project_shelf(tmp_path).install("probe", {"a": b""})
    assert list((tmp_path / "canary").iterdir()) == []
