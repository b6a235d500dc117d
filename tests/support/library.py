"""Skill folders on disk, and a user who has a home folder and a project."""

from pathlib import Path

import pytest

from skillcell.skills.manifest import read_manifest
from tests.support.cli import Cli, clean_environment

BUNDLED = Path(__file__).parents[2] / "skills"
PASSING = "def test_it():\n    assert 1 + 1 == 2\n"


def write_skill(path, front="host: example.com", script='print("{}")', **files):
    """In a keyword, `__` is a slash and the last `_` a dot; None leaves a file out."""
    named = {".".join(name.replace("__", "/").rsplit("_", 1)): text for name, text in files.items()}
    for name, text in {"SKILL.md": f"---\n{front}\n---\nProse.\n", "script.py": script, **named}.items():
        if text is not None:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def manifest(front, host="host: example.com\n"):
    return read_manifest("probe", f"---\n{host}{front}\n---\n".encode())


def tree(path):
    return {str(file.relative_to(path)): file.read_bytes() for file in path.rglob("*") if file.is_file()}


@pytest.fixture
def user(service, tmp_path):
    """The CLI of a user with an empty home folder and project, on the shared server."""
    (tmp_path / "project/.git").mkdir(parents=True)
    (tmp_path / "user").mkdir()
    settings = {name: value for name, value in service.environ.items() if name.startswith("SKILLCELL_")}
    return Cli(clean_environment(HOME=tmp_path / "user", **settings), tmp_path / "project")
