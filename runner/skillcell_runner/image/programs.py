"""What the steps of the set-up share."""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from skillcell_runner.errors import SandboxUnavailable

Progress = Callable[[str], None]


def packages_only(environ: Mapping[str, str]) -> bool:
    """Whether the user ruled out image registries and browser downloads."""
    return environ.get("SETUP_FROM_PACKAGES", "") not in ("", "0")


def run_program(command: Sequence[str], environ: Mapping[str, str] | None = None) -> str:
    """Run an installer quietly and return its output, the end of which explains a failure."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environ,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        ending = "\n".join(done.stdout.strip().splitlines()[-8:])
        raise SandboxUnavailable(
            f"{Path(command[0]).name} failed with status {done.returncode}:\n{ending}",
            "Fix the error above, then run `skillcell doctor --fix`.",
        )
    return done.stdout
