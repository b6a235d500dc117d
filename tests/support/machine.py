"""What to do when the machine lacks something that a test needs."""

import functools
import os
import shutil
import subprocess
from contextlib import closing

import docker
import pytest

NOBODY = 65534

# Not all of /, where other tests' containers come and go: bwrap fails if a mount vanishes as it starts.
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc", "/nix")
SYSTEM_MOUNTS = [word for folder in _SYSTEM for word in ("--ro-bind-try", folder, folder)]


def lacking(reason):
    """Skip on a developer's machine. CI must have everything, so there the test fails."""
    if os.environ.get("TESTS_MUST_NOT_SKIP"):
        pytest.fail(f"this machine must have everything, but: {reason}")
    pytest.skip(reason)


@functools.cache
def bubblewrap_works():
    trial = ["bwrap", "--unshare-all", *SYSTEM_MOUNTS, "true"]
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


def as_nobody(*groups):
    """The words that go before a command so that it runs as a user who is not root.

    Popen's `user` would fork, and gRPC's fork handlers now and then crash the child before its exec.
    """
    if os.geteuid() != 0:
        return []
    extra = f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", extra]


def cheapest_sandbox():
    return "bubblewrap" if bubblewrap_works() else "auto"
