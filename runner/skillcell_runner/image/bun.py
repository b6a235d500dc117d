"""Bun on the host: for bubblewrap's cells, and for the image where its makers' cannot be pulled."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.image.programs import Progress, run_program

BUN_VERSION = "1.3.11"


def _installed_bun(environ: Mapping[str, str]) -> Path:
    cache = Path(environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "skillcell" / f"bun-{BUN_VERSION}" / "bin" / "bun"


def find_bun(environ: Mapping[str, str] = os.environ) -> str | None:
    """Bun from PATH, else the one that `install_bun` left. It may need the `lib` beside its `bin`."""
    installed = _installed_bun(environ)
    return shutil.which("bun", path=environ.get("PATH")) or (str(installed) if installed.exists() else None)


def install_bun(progress: Progress, environ: Mapping[str, str]) -> Path:
    """Put conda-forge's Bun, with only the libraries that it loads, in the user's cache."""
    bun = _installed_bun(environ)
    if bun.exists():
        return bun
    found = (shutil.which(name, path=environ.get("PATH")) for name in ("micromamba", "mamba", "conda"))
    conda = next(filter(None, found), None)
    if conda is None:
        raise SandboxUnavailable(
            "Installing Bun from conda-forge needs micromamba, mamba or conda, and none was found.",
            "Install one of them, then run `skillcell doctor --fix`.",
        )
    prefix = bun.parents[1]
    progress(f"installing Bun {BUN_VERSION} from conda-forge into {prefix}")
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=prefix.parent) as folder:
            whole, trimmed = Path(folder, "whole"), Path(folder, "trimmed")
            source = ["--override-channels", "--channel", "conda-forge", f"bun={BUN_VERSION}"]
            run_program([conda, "create", "--yes", "--quiet", "--prefix", str(whole), *source], environ)
            _copy_with_libraries(whole.resolve(), trimmed)
            trimmed.rename(prefix)
    except OSError as error:
        if not bun.exists():  # Otherwise another process won the rename.
            raise SandboxUnavailable(
                f"Bun could not be installed: {error}.",
                "Set XDG_CACHE_HOME to a folder that you can write to.",
            ) from error
    return bun


def _copy_with_libraries(whole: Path, trimmed: Path) -> None:
    for name in ("bin", "lib"):
        (trimmed / name).mkdir(parents=True)
    shutil.copy(whole / "bin" / "bun", trimmed / "bin")
    for name, path in re.findall(r"(\S+) => (/.*) \(0x", run_program(["ldd", str(whole / "bin" / "bun")])):
        if Path(path).resolve().is_relative_to(whole):
            shutil.copy(path, trimmed / "lib" / name)
