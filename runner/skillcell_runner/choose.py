"""Choosing the back end. There is no unsandboxed one to fall back on."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass

from skillcell_runner.backend import Backend, CellLimits
from skillcell_runner.errors import SandboxUnavailable


@dataclass(frozen=True)
class SandboxOptions:
    kind: str  # "auto", "docker" or "bubblewrap"
    owner: str  # The id of the home. A sweep touches only this owner's cells.
    limits: CellLimits
    oci_runtime: str | None = None
    image: str | None = None  # Used as it is, and never built.
    bun: str | None = None  # For bubblewrap.


async def open_backend(options: SandboxOptions, progress: Callable[[str], None]) -> Backend:
    """Back ends are imported only when tried, since their client libraries are large."""
    if options.kind == "bubblewrap":
        return await _open_bubblewrap(options)
    if options.kind not in ("auto", "docker"):
        message = f"There is no sandbox named {options.kind!r}."
        raise SandboxUnavailable(message, "Set SKILLCELL_SANDBOX to auto, docker, bubblewrap or kubernetes.")

    from skillcell_runner.backends.docker import DockerBackend, NoEngine

    try:
        return await DockerBackend.open(
            options.limits, options.owner, options.image, options.oci_runtime, progress
        )
    except NoEngine as error:
        if options.kind == "docker" or options.oci_runtime:
            raise
        no_engine = error.message
    try:
        backend = await _open_bubblewrap(options)
    except SandboxUnavailable as error:
        message = f"There is no sandbox to run skills in. {no_engine} {error.message}"
        raise SandboxUnavailable(message, error.hint) from error
    progress(f"{no_engine} Cells run on bubblewrap.")
    return backend


async def _open_bubblewrap(options: SandboxOptions) -> Backend:
    from skillcell_runner.backends.bubblewrap import BubblewrapBackend
    from skillcell_runner.image.bun import find_bun

    if options.oci_runtime:
        message = f"bubblewrap cannot use the OCI runtime {options.oci_runtime!r}."
        raise SandboxUnavailable(message, "Use Docker, or unset the OCI runtime.")
    bun = shutil.which(options.bun) if options.bun else find_bun()
    if options.bun and not bun:
        raise SandboxUnavailable(f"There is no Bun at {options.bun}.", "Correct that setting, or unset it.")
    return await BubblewrapBackend.open(options.limits, bun)
