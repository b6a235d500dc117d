import re
import shlex
import shutil

import pytest

from skillcell.testing.container import build_images
from tests.support.machine import bubblewrap_works, lacking
from tests.support.packaging import ROOT

_FIRST_COMMAND = re.search(r"(?m)^scripts/skillcell (.*)", (ROOT / "README.md").read_text())[1]
MAIN_JOB = shlex.split(_FIRST_COMMAND, comments=True)


@pytest.fixture
def skillcell(clone):
    yield lambda *words, **variables: clone.run("scripts/skillcell", *words, **variables)
    clone.run("scripts/skillcell", "stop").ok()


def test_one_command_sets_up_a_fresh_clone_and_runs_the_main_job(clone, skillcell):
    shutil.rmtree(clone.root / ".venv", ignore_errors=True)
    first = skillcell(*MAIN_JOB)
    assert len(first.json()["stories"]) == 30
    assert "Python packages of requirements/runtime.txt into .venv" in first.err
    assert "on docker" in first.err

    second = skillcell(*MAIN_JOB)
    assert second.out == first.out
    assert "installing" not in second.err
    # The main job needs no browser.
    skillcell("run", "page-tables", "--replay", "--arg", "url=https://example.com/tables").ok()
    assert ", sandboxed)" in skillcell("status", "--json").json()["browser"]


def test_with_no_engine_the_same_command_runs_on_bubblewrap_and_says_so(clone, skillcell):
    if not bubblewrap_works():
        lacking("bubblewrap does not work here")
    done = skillcell(*MAIN_JOB, DOCKER_HOST=f"unix://{clone.root}/none.sock")
    assert done.json()["count"] == 30
    assert "No Docker engine answers" in done.err
    assert "on bubblewrap" in done.err


def test_a_user_who_lacks_packages_is_given_one_command(docker_client):
    """The server's image stands for a Debian with skillcell, but no Chromium, engine or bubblewrap."""
    printed = docker_client.containers.run(
        build_images()["server"],
        ["sh", "-c", "skillcell doctor --fix 2>&1; echo exit $?"],
        environment={"SETUP_FROM_PACKAGES": "1", "SKILLCELL_HOME": "/tmp/home"},
        user="65532",
        network_mode="none",
        remove=True,
    ).decode()
    (command,) = [line.strip() for line in printed.splitlines() if "sudo" in line]
    assert command == (
        "sudo sh -c 'apt-get update && apt-get install -y --no-install-recommends"
        " chromium-headless-shell fonts-liberation bubblewrap'"
    )
    assert printed.endswith("exit 4\n")
