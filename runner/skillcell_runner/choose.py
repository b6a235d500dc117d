"""Choosing the back end. There is no unsandboxed one to fall back on."""

import asyncio
import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec

from skillcell_runner.backend import Backend, CellLimits
from skillcell_runner.errors import SandboxUnavailable


@dataclass(frozen=True)
class SandboxOptions:
    kind: str  # "auto", "docker", "bubblewrap" or "kubernetes"
    owner: str  # The id of the home. A sweep touches only this owner's cells.
    limits: CellLimits
    oci_runtime: str | None = None  # On Kubernetes, a RuntimeClass.
    image: str | None = None  # Used as it is, and never built.
    # Proxies and authorities. A proxy's address may hold a password.
    build_environment: Callable[[], Mapping[str, str]] = field(default=os.environ.copy, repr=False)
    bun: str | None = None  # For bubblewrap.
    # For Kubernetes.
    namespace: str = "skillcell-cells"
    kubeconfig: str | None = None  # Else $KUBECONFIG, the pod's service account, or ~/.kube/config.
    cut_network: bool = True
    longest_run_seconds: float = 2 * 3600  # With its waits for a person. It sets a pod's deadline.


async def open_backend(options: SandboxOptions, progress: Callable[[str], None]) -> Backend:
    """Back ends are imported only when tried, since their client libraries are large."""
    if options.kind == "bubblewrap":
        return await _open_bubblewrap(options)
    if options.kind == "kubernetes":
        return await _open_kubernetes(options)
    if options.kind not in ("auto", "docker"):
        message = f"There is no sandbox named {options.kind!r}."
        raise SandboxUnavailable(message, "Set SKILLCELL_SANDBOX to auto, docker, bubblewrap or kubernetes.")

    from skillcell_runner.backends.docker import DockerBackend, NoEngine

    try:
        return await DockerBackend.open(
            options.limits,
            options.owner,
            options.image,
            options.oci_runtime,
            progress,
            options.build_environment,
        )
    except NoEngine as error:
        if options.kind == "docker" or options.oci_runtime:
            raise
        no_engine = error
    try:
        backend = await _open_bubblewrap(options)
    except SandboxUnavailable as error:
        message = f"There is no sandbox to run skills in. {no_engine.message} {error.message}"
        raise SandboxUnavailable(message, f"{error.hint}\n{no_engine.hint}") from error
    progress(f"{no_engine.message} Cells run on bubblewrap.")
    return backend


async def _open_kubernetes(options: SandboxOptions) -> Backend:
    if find_spec("kubernetes_asyncio") is None:
        message = "The kubernetes sandbox needs a library that is not installed."
        raise SandboxUnavailable(message, "Install skillcell with its `kubernetes` extra.")
    # Its import takes long enough to stall a server that is already serving.
    await asyncio.to_thread(import_module, "kubernetes_asyncio")
    from skillcell_runner.backends.kubernetes.backend import KubernetesBackend

    return await KubernetesBackend.open(options)


async def _open_bubblewrap(options: SandboxOptions) -> Backend:
    from skillcell_runner.backends.bubblewrap import BubblewrapBackend
    from skillcell_runner.image.bun import find_bun

    if options.oci_runtime:
        message = f"bubblewrap cannot use the OCI runtime {options.oci_runtime!r}."
        raise SandboxUnavailable(message, "Use Docker, or unset SKILLCELL_OCI_RUNTIME.")
    bun = shutil.which(options.bun) if options.bun else find_bun()
    if options.bun and not bun:
        raise SandboxUnavailable(f"There is no Bun at {options.bun}.", "Correct SKILLCELL_BUN, or unset it.")
    return await BubblewrapBackend.open(options.limits, bun)
