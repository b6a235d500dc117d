import os
import re
from contextlib import contextmanager

import pytest

from skillcell import __version__
from skillcell_runner.image.cell import cell_image_tag
from tests.support.machine import bubblewrap_works, lacking
from tests.support.packaging import ROOT, run


@contextmanager
def cli_of(bin_folder, folder, sandbox):
    def skillcell(*words):
        variables = {"SKILLCELL_HOME": folder / "home", "SKILLCELL_SANDBOX": sandbox}
        return run(bin_folder / "skillcell", *words, cwd=folder, variables=variables)

    try:
        yield skillcell
    finally:
        skillcell("stop").ok()


@pytest.mark.parametrize(("how", "sandbox"), [("from_wheel", "docker"), ("from_git", "bubblewrap")])
def test_an_install_outside_the_checkout_runs_the_main_job(request, docker_client, tmp_path, how, sandbox):
    if sandbox == "bubblewrap" and not bubblewrap_works():
        lacking("bubblewrap does not work here")
    with cli_of(request.getfixturevalue(how), tmp_path, sandbox) as skillcell:
        assert __version__ in skillcell("--version").ok().out
        report = skillcell("doctor", "--fix").ok().out
        assert (cell_image_tag() in report) is (sandbox == "docker")
        done = skillcell("run", "hackernews-frontpage", "--replay")
        assert done.json()["count"] == 30
        assert f"on {sandbox}" in done.err

        listed = {skill["name"] for skill in skillcell("list", "--json").json()}
        assert listed >= {path.parent.name for path in ROOT.glob("skills/*/SKILL.md")}
        for name, flags in {"in-python": [], "in-typescript": ["--typescript"]}.items():
            skillcell("new", name, "--host", "example.com", *flags).ok()
            skillcell("test", f"./{name}").ok()


def test_a_users_own_tests_get_the_service_from_a_fixture(from_wheel, tmp_path):
    """The commands and files of docs/testing.md, as they are printed."""
    page = (ROOT / "docs/testing.md").read_text()
    for source, name in re.findall(r"```python\n(# (test_\w+.py).*?)```", page, re.S):
        (tmp_path / name).write_text(source)
    commands = [block for block in re.findall(r"```sh\n(.*?)```", page, re.S) if ".skillcell/" in block]
    (tmp_path / ".git").mkdir()
    variables = {"SKILLCELL_HOME": tmp_path / "home", "PATH": f"{from_wheel}:{os.environ['PATH']}"}
    with cli_of(from_wheel, tmp_path, "docker"):
        run("bash", "-e", "-c", "".join(commands), cwd=tmp_path, variables=variables).ok()
    assert "3 passed" in run(from_wheel / "pytest", cwd=tmp_path).ok().out

    [program] = re.findall(r"```python\n(from skillcell.testing .*?)```", page, re.S)
    assert "'count': 30" in run(from_wheel / "python", "-c", program, cwd=tmp_path).ok().out
    [build] = re.findall(r"```sh\n(python .*?)```", page, re.S)
    assert cell_image_tag() in run("bash", "-e", "-c", build, cwd=tmp_path, variables=variables).ok().out


def test_the_wheel_holds_the_protos(from_wheel):
    held = {
        path.name for path in from_wheel.parent.glob("lib/*/site-packages/skillcell/proto/skillcell/v1/*")
    }
    assert held == {path.name for path in ROOT.glob("proto/skillcell/v1/*")}


def test_without_the_extra_the_error_names_it(from_git, tmp_path):
    done = run(from_git / "python", "-c", "from skillcell.testing import SkillcellContainer", cwd=tmp_path)
    assert "pip install 'skillcell[testing]'" in done.err
