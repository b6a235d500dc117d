"""These tests install and start skillcell as its users do. scripts/test-packaging runs them."""

import os
import shutil
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.cli import clean_environment
from tests.support.machine import NOBODY, as_nobody
from tests.support.packaging import ROOT, commit_all, docker_engine, run
from tests.support.service import skill_files


@pytest.fixture(scope="session", autouse=True)
def no_reaper():
    """It is an image from a registry, and these tests show that nothing is left without it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
        yield


@pytest.fixture(scope="session")
def docker_client():
    with closing(docker_engine()) as client:
        yield client


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """This checkout as it is now, uncommitted work included, as a repository of one commit."""
    copy = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).ok()
    for name in filter(None, listed.out.split("\0")):
        if os.path.lexists(ROOT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    commit_all(copy)
    return copy


@dataclass
class Clone:
    """A fresh clone, and a user who is not root, has no uv, and may use Docker."""

    root: Path
    as_user: list

    def run(self, script, *words, **variables):
        home = self.root.parent
        environ = clean_environment(HOME=home, XDG_CACHE_HOME=home / "cache", **variables)
        if self.as_user:  # Root's own PATH may lead into its home.
            environ["PATH"] = "/usr/local/bin:/usr/bin:/bin"
        return run(*self.as_user, self.root / script, *words, cwd=self.root, env=environ)


@pytest.fixture(scope="session")
def clone(repository, docker_client):
    # Not under pytest's folder, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="skillcell-user-") as home:
        run("git", "clone", "-q", repository, Path(home, "skillcell")).ok()
        as_user = []
        if os.geteuid() == 0:
            run("chown", "-hR", f"{NOBODY}:{NOBODY}", home).ok()
            as_user = as_nobody(Path("/var/run/docker.sock").stat().st_gid)
        yield Clone(Path(home, "skillcell"), as_user)


@pytest.fixture
def project(tmp_path):
    """A user's project with one skill, `read-page`, which prints the text of its `url`."""

    def make(host):
        script = 'do("goto", ARGS["url"]); print(json.dumps(do("text").strip()))'
        for name, content in skill_files(script, host=host, front="args: [{name: url}]").items():
            path = tmp_path / ".skillcell/skills/read-page" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return tmp_path

    return make
