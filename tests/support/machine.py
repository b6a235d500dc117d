"""What to do when the machine lacks something that a test needs."""

import functools
import os
import shutil
import subprocess
from contextlib import closing

import docker
import pytest


def lacking(reason):
    """Skip on a developer's machine. CI must have everything, so there the test fails."""
    if os.environ.get("TESTS_MUST_NOT_SKIP"):
        pytest.fail(f"this machine must have everything, but: {reason}")
    pytest.skip(reason)


@functools.cache
def bubblewrap_works():
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    return (
        bool(shutil.which("bwrap"))
        and subprocess.run(trial, capture_output=True, check=False).returncode == 0
    )


def need_docker():
    try:
        with closing(docker.from_env()) as engine:
            engine.ping()
    except (docker.errors.DockerException, OSError) as error:
        lacking(f"no Docker engine answers: {error}")


def cheapest_sandbox():
    return "bubblewrap" if bubblewrap_works() else "auto"
