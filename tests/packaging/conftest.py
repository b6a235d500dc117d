"""These tests install and start skillcell as its users do. scripts/test-packaging runs them."""

import os
import re
import shutil
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from skillcell import __version__
from skillcell_runner.image import ensure_cell_image
from tests.support.cli import clean_environment
from tests.support.machine import NOBODY, as_nobody
from tests.support.packaging import ROOT, commit_all, docker_engine, run
from tests.support.service import skill_files
from tests.support.users import ordinary_user, rootless_podman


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


@pytest.fixture(scope="session")
def user():
    with ordinary_user() as made:
        yield made


@pytest.fixture(scope="session")
def cell_image(docker_client):
    return ensure_cell_image(docker_client, print)


@pytest.fixture(scope="session")
def podman(user, cell_image):
    with rootless_podman(user, cell_image) as address:
        yield address


def install(user, name, requirement):
    """Into a new environment of the user's, with pip, at the locked versions. Returns its bin folder."""
    pins = re.findall(r"^[\w.-]+==[^\\\n]+", (ROOT / "requirements/dev.txt").read_text(), re.MULTILINE)
    (user.home / "pins.txt").write_text("\n".join(pins))
    user.run("python3" if os.geteuid() == 0 else sys.executable, "-m", "venv", name).ok()
    user.run(f"{name}/bin/pip", "install", "--no-compile", "-c", "pins.txt", requirement).ok()
    return user.home / name / "bin"


@pytest.fixture(scope="session")
def from_wheel(user, repository, tmp_path_factory):
    """By way of the source archive, as a release is built."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=repository).ok()
    run("tar", "-xzf", f"skillcell-{__version__}.tar.gz", cwd=folder).ok()
    source = folder / f"skillcell-{__version__}"
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", user.home, cwd=source).ok()
    shutil.rmtree(source)
    return install(user, "from-wheel", f"{user.own(next(user.home.glob('*.whl')))}[testing]")


@pytest.fixture(scope="session")
def from_git(user, repository):
    run("git", "clone", "-q", "--bare", "--no-hardlinks", repository, user.home / "skillcell.git").ok()
    return install(user, "from-git", f"git+{user.own(user.home / 'skillcell.git').as_uri()}")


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

    def make(host, folder=tmp_path):
        script = 'do("goto", ARGS["url"]); print(json.dumps(do("text").strip()))'
        for name, content in skill_files(script, host=host, front="args: [{name: url}]").items():
            path = folder / ".skillcell/skills/read-page" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return folder

    return make
