"""Installed programs and seeded data, each built once in a folder outside the checkout."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{done.args} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def cache_root():
    """Not in the user's home: Gitea runs as nobody when the tests run as root, and cannot enter it."""
    root = Path(os.environ.get("TEST_APPS_CACHE") or f"/var/tmp/skillcell-apps-{os.geteuid()}").absolute()
    root.mkdir(mode=0o755, parents=True, exist_ok=True)
    if root.lstat().st_uid != os.geteuid():
        raise RuntimeError(f"{root} belongs to another user. Set TEST_APPS_CACHE to a folder of your own.")
    return root


def cached(name, inputs, build):
    """The folder that `build(folder)` fills, once for these inputs, however many processes ask."""
    key = hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:12]
    folder = cache_root() / f"{name}-{key}"
    done = Path(f"{folder}.done")
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done.exists() and folder.exists()):
            print(f"Building {folder}", file=sys.stderr)
            done.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            done.touch()
    return folder


def from_pypi(pins):
    """A virtual environment that holds the packages of pins/PINS.txt."""
    file = HERE / "pins" / f"{pins}.txt"

    def build(folder):
        run(sys.executable, "-m", "venv", folder)
        # Without -I, pip would skip the packages that it finds on the PYTHONPATH.
        run(
            folder / "bin/python",
            "-I",
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-compile",
            "--requirement",
            file,
        )

    return cached(pins, [file.read_text(), sys.base_prefix, sys.version], build)


def from_conda_forge(package, version):
    def build(folder):
        conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if not conda:
            raise RuntimeError(
                f"{package} comes from conda-forge, and there is no micromamba, mamba or conda"
            )
        channel = ["--override-channels", "--channel", "conda-forge"]
        run(conda, "create", "--yes", "--quiet", "--prefix", folder, *channel, f"{package}={version}")
        run("chmod", "-R", "a+rX", folder)
        run("chmod", "a+x", folder.parent)

    return cached(package, [version], build)
