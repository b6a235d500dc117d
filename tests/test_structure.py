"""Rules of the source that import-linter cannot hold."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def modules():
    paths = [path for part in ("client", "runner", "server") for path in (ROOT / part).rglob("*.py")]
    return {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in paths if "_pb2" not in path.name}


def test_the_server_hides_no_import_of_its_own_modules(modules):
    hidden = [
        f"{path}:{node.lineno}"
        for path, module in modules.items()
        if path.parts[0] == "server"
        for node in ast.walk(module)
        if isinstance(node, ast.Import | ast.ImportFrom) and node not in module.body
        if "skillcell_server" in ast.unparse(node) or getattr(node, "level", 0)
    ]
    assert not hidden


def test_no_class_name_is_used_twice(modules):
    places = defaultdict(list)
    for path, module in modules.items():
        for node in ast.walk(module):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(str(path))
    assert not {name: paths for name, paths in places.items() if len(paths) > 1}


@pytest.mark.parametrize("part", ["client", "runner", "server"])
def test_each_folder_of_tests_mirrors_a_folder_of_the_source(part):
    (package,) = (marker.parent for marker in (ROOT / part).glob("*/__init__.py"))
    tests = ROOT / "tests" / part
    folders = {test.parent.relative_to(tests) for test in tests.rglob("test_*.py")}
    assert not {folder for folder in folders if not (package / folder / "__init__.py").exists()}


def test_each_floor_of_the_server_has_tests():
    floors = [marker.parent.name for marker in ROOT.glob("server/*/*/__init__.py")]
    assert "policy" in floors
    assert not [floor for floor in floors if not any((ROOT / "tests/server" / floor).rglob("test_*.py"))]


def test_the_security_page_states_the_size_of_the_code_that_it_links():
    page = (ROOT / "docs/security.md").read_text(encoding="utf-8")
    _, *lists = page.partition("\n## Reading the code\n")[2].split("\n### ")
    stated = [int(re.search(r"([\d,]+) lines", text)[1].replace(",", "")) for text in lists]
    assert stated[0] == 3000
    for text, most in zip(lists, stated, strict=True):
        files = [ROOT / link for link in re.findall(r"\]\(\.\./([^)]+)\)", text)]
        lines = sum(file.read_bytes().count(b"\n") for file in files)
        assert 0.8 * most < lines <= most, text.partition("\n")[0]
