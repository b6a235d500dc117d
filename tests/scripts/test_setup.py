import os
import re
import shutil
import time
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support.packaging import ROOT, run


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a checkout"
    for name in ("scripts", "proto", "requirements"):
        shutil.copytree(ROOT / name, root / name)
    (root / "client/skillcell").mkdir(parents=True)
    for name in ("buf.yaml", "pyproject.toml", "Dockerfile", "client/skillcell/__init__.py"):
        shutil.copy(ROOT / name, root / name)
    return root


def test_the_launcher_sets_up_only_what_is_needed_and_only_once(checkout, tmp_path):
    """Stand-ins take the place of the installer and the CLI. tests/packaging runs the real ones."""
    (checkout / ".venv/bin").mkdir(parents=True)
    for name, body in {
        ".venv/bin/python": "",
        ".venv/bin/skillcell": 'printf "%s|" "$PWD" "$@"',
        "scripts/setup": 'root=${0%/*/*}; . "$root/scripts/lib.sh"; echo "$*" >&2\n'
        "for step; do mark_done $step; done",
    }.items():
        (checkout / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (checkout / name).chmod(0o755)
    (tmp_path / "linked").symlink_to(checkout / "scripts/skillcell")

    def steps(*words, launcher="./linked", **variables):
        done = run(launcher, *words, cwd=tmp_path, variables=variables).ok()
        assert done.out == "|".join([str(tmp_path), *words, ""])
        return done.err.strip()

    assert steps("doctor") == "runtime"
    assert steps("run", "x", SKILLCELL_ADDRESS="127.0.0.1:1") == ""
    assert steps("run", "a b", "") == "runtime machine"
    assert steps("run", "x") == ""

    moved = checkout.rename(tmp_path / "moved")
    assert steps("list", launcher="moved/scripts/skillcell") == "runtime machine"
    assert steps("list", launcher="moved/scripts/skillcell") == ""
    os.utime(moved / "requirements/runtime.txt", (time.time() + 60,) * 2)
    assert steps("list", launcher="moved/scripts/skillcell") == "runtime machine"


def pins(name):
    return set(re.findall(r"^[\w.-]+==\S+", (ROOT / "requirements" / name).read_text(), re.MULTILINE))


@pytest.mark.parametrize("lock", ["build.txt", "cell.txt", "runtime.txt"])
def test_what_ships_is_what_is_tested(lock):
    assert set() < pins(lock) <= pins("dev.txt")


@pytest.mark.parametrize(
    ("system", "machine"),
    [("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "x86_64"), ("darwin", "arm64")],
)
def test_the_lock_satisfies_every_dependency(system, machine):
    def applying(lines):
        platform = {"sys_platform": system, "platform_machine": machine}
        return [one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate(platform)]

    lines = re.findall(r"^[\w.-]+==[^\\\n]+", (ROOT / "requirements/runtime.txt").read_text(), re.MULTILINE)
    locked = {pin.name: str(pin.specifier).removeprefix("==") for pin in applying(lines)}
    for wanted in applying(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        assert locked[wanted.name] in wanted.specifier, "run scripts/lock"
