"""Running programs, and the Docker engine, for the tests of set-up and packaging."""

import os
import shutil
import subprocess
from pathlib import Path

import docker

from tests.support.cli import Done, clean_environment
from tests.support.machine import lacking, need_docker

ROOT = Path(__file__).parents[2]
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]


def run(*command, variables=(), **options):
    options.setdefault("env", clean_environment(**dict(variables)))
    options.setdefault("input", "")
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    return Done(done.returncode, done.stdout, done.stderr)


def commit_all(folder):
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "A state to test"]):
        run(*GIT, *step, cwd=folder).ok()


def program(name):
    return shutil.which(name) or lacking(f"{name} is not installed")


def path_with(folder, *names):
    """A PATH that has only these programs."""
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).symlink_to(os.path.realpath(program(name)))
    return str(folder)


def docker_engine():
    need_docker()
    return docker.from_env()


def containers_of(engine, label):
    return {found["Id"] for found in engine.api.containers(all=True, filters={"label": label})}
