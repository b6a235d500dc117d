"""Where Podman differs from the Docker engine whose API it serves."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from skillcell_runner.errors import SandboxUnavailable

if TYPE_CHECKING:  # bubblewrap comes here by way of `isolation`, and needs no Docker SDK.
    from docker import APIClient

_CONTROLLERS = {"MemoryLimit": "memory", "PidsLimit": "pids", "CpuCfsQuota": "cpu"}


def is_podman(engine: Mapping[str, Any]) -> bool:
    return "BuildahVersion" in engine


def real_limits(api: "APIClient", engine: Mapping[str, Any]) -> dict[str, bool]:
    """Corrections to `engine`. Rootless Podman reports the machine's control groups, not those it may use.

    It would accept a memory limit, and start the cell without one.
    """
    if not (is_podman(engine) and engine.get("Rootless")):
        return {}
    answer = api.get(f"{api.base_url}/v4.0.0/libpod/info", timeout=api.timeout)
    answer.raise_for_status()
    host = answer.json()["host"]
    delegated = (host["cgroupVersion"], host["cgroupManager"]) == ("v2", "systemd")
    usable = (delegated and host.get("cgroupControllers")) or []
    return {fact: controller in usable for fact, controller in _CONTROLLERS.items()}


def require_runtime(engine: Mapping[str, Any], oci_runtime: str | None) -> None:
    """Podman lists runtimes that it lacks, and ignores the one that a container asks for."""
    if oci_runtime and is_podman(engine) and oci_runtime != PurePosixPath(engine["DefaultRuntime"]).name:
        raise SandboxUnavailable(
            f"Podman would run cells with {engine['DefaultRuntime']}, not with {oci_runtime}.",
            f'Put `runtime = "{oci_runtime}"` under `[engine]` in containers.conf, and restart its service.',
        )


def how_to_connect(platform: str = sys.platform) -> str | None:
    """For a machine where Podman is installed. It answers only once its service has been started."""
    if not shutil.which("podman"):
        return None
    if platform == "darwin":
        start = "podman machine start"
        socket = "$(podman machine inspect --format '{{.ConnectionInfo.PodmanSocket.Path}}')"
    else:
        start = "systemctl --user enable --now podman.socket"
        socket = "$XDG_RUNTIME_DIR/podman/podman.sock"
    return f"To use Podman, run `{start}` and `export DOCKER_HOST=unix://{socket}`."
