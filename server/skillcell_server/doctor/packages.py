"""The machine's own packages: installed as root, and named in one command to anybody else."""

import os
import platform
import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import RunnerError
from skillcell_runner.image.programs import Progress, run_program

_INSTALL = ("apt-get", "install", "-y", "--no-install-recommends")


def is_debian() -> bool:
    """Only Debian itself packages Chromium's headless shell; Ubuntu does not."""
    try:
        return platform.freedesktop_os_release()["ID"] == "debian"
    except OSError:
        return False


def may_install() -> bool:
    return os.geteuid() == 0 and shutil.which("apt-get") is not None


def install_packages(
    packages: Sequence[str], reason: Reason, environ: Mapping[str, str], progress: Progress
) -> None:
    names = " ".join(packages)
    if shutil.which("apt-get") is None:
        hint = "Install them with your package manager, then try again."
        raise SkillcellError(reason, f"This machine lacks: {names}.", hint)
    if not may_install():
        command = f"apt-get update && {' '.join(_INSTALL)} {names}"
        raise needs_root(reason, f"Installing {names}", ["sh", "-c", command])
    progress(f"installing with apt-get: {names}")
    quiet = {**environ, "DEBIAN_FRONTEND": "noninteractive"}
    with suppress(RunnerError):  # One dead source should not stop an install from the others.
        run_program(["apt-get", "update"], quiet)
    run_program([*_INSTALL, "-o", "DPkg::Lock::Timeout=300", *packages], quiet)


def needs_root(reason: Reason, action: str, command: Sequence[str]) -> SkillcellError:
    hint = f"Run this, then try again:\nsudo {shlex.join(command)}"
    return SkillcellError(reason, f"{action} needs root.", hint)
