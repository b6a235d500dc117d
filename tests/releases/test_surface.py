"""What a program written against a release may name: Python, flags, reasons, settings and entries."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.releases.release import HERE, ROOT, SOURCE_FOLDERS, Release, documented_settings, module_entries
from tests.support.cli import clean_environment


def surface(root, entries, variables):
    command = [sys.executable, "-P", HERE / "surface.py", json.dumps(entries)]
    done = subprocess.run(command, env=clean_environment(**variables), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    found = json.loads(done.stdout)
    assert found["source"] == str(root)
    return found


def breaks(old, new):
    lost = [f"lost: {offer}" for offer in set(old["offers"]) - set(new["offers"])]
    added = [
        f"now required: {name} {argument}"
        for name, required in old["requires"].items()
        for argument in set(new["requires"].get(name, ())) - set(required)
    ]
    return sorted(lost + added)


@pytest.fixture(scope="module")
def released(release):
    return surface(release.root, module_entries(release.root), release.variables)


def test_python_names_flags_and_reasons_are_kept(release, released):
    assert breaks(released, surface(ROOT, module_entries(release.root), {})) == []


def test_the_list_holds_every_kind_of_name(released):
    assert set(released["offers"]) >= {
        "skillcell.client.Client.run takes skill at position 1",
        "skillcell.client.Result.files",
        "skillcell.client.RunOptions takes replay",
        "skillcell.aio.AsyncClient.run is async",
        "skillcell.aio.AsyncBrowse.command",
        "skillcell.errors.ExitCode.REFUSED is 3",
        "skillcell.testing.SkillcellContainer.__init__ defaults start_timeout to 180",
        "skillcell.testing.plugin.skillcell_client",
        "skillcell.sdk.browse_client.browse.goto",
        "TIMED_OUT exits with 124 and has the status DEADLINE_EXCEEDED",
        "skillcell token issue --role with the value agent",
        "python -m skillcell_server.browser.engine.remote --secret-file",
        "python -m skillcell_server.doctor.health",
    }


def test_breaks_are_found_and_additions_are_not(release, released, tmp_path):
    for folder in SOURCE_FOLDERS:
        shutil.copytree(release.root / folder, tmp_path / folder)
    for path, old, new in [
        ("client.py", "def upload(self, content: bytes)", "def upload(self, content: bytes, name)"),
        ("client.py", "def close(self) -> None", "def close(self, wait=False) -> None"),
        ("cli/verbs/grants.py", '"--revoke"', '"--withdraw"'),
        ("errors.py", "BAD_TOKEN = (_REFUSED", "BAD_TOKEN = (_USAGE"),
    ]:
        file = tmp_path / "client/skillcell" / path
        file.write_text(file.read_text().replace(old, new))
    found = breaks(released, surface(tmp_path, {}, Release(tmp_path).variables))
    assert [line for line in found if "python -m" not in line] == [
        "lost: BAD_TOKEN exits with 3 and has the status UNAUTHENTICATED",
        "lost: skillcell grants --revoke",
        "lost: skillcell grants --revoke with a value",
        "now required: skillcell.client.Client.upload name",
    ]


def test_module_entries_are_kept(release):
    assert module_entries(release.root).keys() - module_entries(ROOT).keys() == set()


def test_settings_are_still_documented(release):
    """The server's table is generated from its code, and tests/test_docs.py keeps it current."""
    settings = documented_settings(release.root)
    assert {"address", "timeout", "listen"} <= settings.keys()
    assert settings.keys() - documented_settings(ROOT).keys() == set()
