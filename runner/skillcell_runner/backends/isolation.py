"""What each back end locks from outside a cell, and which limits it leaves to `guest/lockdown.py`."""

import secrets
from collections.abc import Mapping
from typing import Any

from skillcell_runner.backend import CellLimits
from skillcell_runner.backends.podman import is_podman
from skillcell_runner.backends.runtime import Runtime

CELL_USER = 65532
UNUSED_USER_IDS = 0x7000_0000  # Above the ranges that distributions give to people and containers.
Fields = dict[str, Any]
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "ftp_proxy", "HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY")
_PLAIN_RUNTIMES = ("runc", "crun", "io.containerd.runc.v2")


def docker_container(limits: CellLimits, engine: Mapping[str, Any], oci_runtime: str | None) -> Fields:
    memory = limits.memory_bytes if engine.get("MemoryLimit") else 0
    host = {
        "NetworkMode": "none",
        "IpcMode": "none",
        "ReadonlyRootfs": True,
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "LogConfig": {"Type": "none"},  # Else the stream, tokens included, would land on disk.
        "Tmpfs": _container_tmpfs(limits, engine),
        "Memory": memory,
        "MemorySwap": memory,
        "PidsLimit": limits.tasks if engine.get("PidsLimit") else 0,
        "NanoCpus": int(min(limits.cpus, engine["NCPU"]) * 1e9) if engine.get("CpuCfsQuota") else 0,
        "Runtime": oci_runtime or "",
    }
    return {
        "User": f"{CELL_USER}:{CELL_USER}",
        "StdinOnce": True,  # The server's death then closes the guest's stdin, and the guest exits.
        # With network mode "none" alone, a start takes twice as long. But this leaves loopback for the
        # runtime to bring up, and gVisor only copies the interfaces that are up already.
        "NetworkDisabled": (oci_runtime or engine.get("DefaultRuntime")) in _PLAIN_RUNTIMES,
        # Podman may copy these from its own environment, with the proxy's password.
        "Env": [f"{name}=" for name in _PROXY_VARIABLES] if is_podman(engine) else [],
        "HostConfig": host,
    }


def _container_tmpfs(limits: CellLimits, engine: Mapping[str, Any]) -> dict[str, str]:
    owner = "U" if is_podman(engine) else f"uid={CELL_USER},gid={CELL_USER}"
    options = f"rw,exec,nosuid,nodev,mode=0755,{owner}"
    mounts = {path: f"{options},size={size}" for path, size in _tmpfs_sizes(limits).items()}
    if is_podman(engine):
        # Unless we mount these, Podman gives a read-only container writable ones, with no limit on size.
        mounts |= dict.fromkeys(("/run", "/var/tmp"), "ro,nosuid,nodev,notmpcopyup,mode=0555,size=4096")
    return mounts


def docker_guest_locks(limits: CellLimits, engine: Mapping[str, Any]) -> Fields:
    """An engine without control groups, as some rootless ones are, leaves the limits to the guest."""
    return {
        "memory_bytes": None if engine.get("MemoryLimit") else limits.memory_bytes,
        "tasks": None if engine.get("PidsLimit") else limits.tasks,
        "cpus": None if engine.get("CpuCfsQuota") else limits.cpus,
    }


def bubblewrap_arguments(limits: CellLimits, as_root: bool, runtime: Runtime, files: list[str]) -> list[str]:
    """Of the host, a cell sees only `runtime`: Python, Bun, sh and their libraries. `files` are made anew."""
    words = ["--die-with-parent", "--new-session", "--as-pid-1", "--hostname", "cell", "--cap-drop", "ALL"]
    words += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    if as_root:
        # Root in a user namespace still owns /dev, and no task limit binds it.
        # So the guest keeps what it needs to become a real user, and does so before it takes a job.
        for capability in ("CAP_CHOWN", "CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP"):
            words += ["--cap-add", capability]
    else:
        words += ["--unshare-user", "--disable-userns", "--uid", str(CELL_USER), "--gid", str(CELL_USER)]
    words += ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]
    for path, size in _tmpfs_sizes(limits).items():
        words += ["--size", str(size), "--tmpfs", path]
    words += [*runtime.layout, "--clearenv"]
    words += [word for name, value in runtime.environment.items() for word in ("--setenv", name, value)]
    words += [word for path, source in runtime.shown.items() for word in ("--ro-bind", source, path)]
    words += [word for path in runtime.hidden for word in ("--tmpfs", path, "--remount-ro", path)]
    return [*words, *files, "--remount-ro", "/"]


def bubblewrap_guest_locks(limits: CellLimits, as_root: bool, pid: int) -> Fields:
    user = UNUSED_USER_IDS + pid if as_root else None
    return {"memory_bytes": limits.memory_bytes, "tasks": limits.tasks, "cpus": limits.cpus, "user": user}


def locked_pod(container: Fields, limits: CellLimits, runtime_class: str | None) -> Fields:
    # A pod has no task limit, and the rlimit counts by user, so each cell runs as a different user.
    user = UNUSED_USER_IDS + secrets.randbits(27)
    identity = {"runAsNonRoot": True, "runAsUser": user, "runAsGroup": user}
    sizes = {path.lstrip("/"): str(size) for path, size in _tmpfs_sizes(limits).items()}
    most = {"cpu": f"{max(1, round(limits.cpus * 1000))}m", "memory": str(limits.memory_bytes)}
    locks = {
        "resources": container["resources"] | {"limits": most},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        # This file is the node's, and anyone may write it. Under /root the cell's user cannot get to it.
        "terminationMessagePath": "/root/termination-log",
        "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in sizes],
    }
    return {
        "containers": [container | locks],
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "runtimeClassName": runtime_class,
        "securityContext": identity | {"seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [{"name": n, "emptyDir": {"medium": "Memory", "sizeLimit": sizes[n]}} for n in sizes],
    }


def pod_guest_locks(limits: CellLimits, cut_network: bool) -> Fields:
    return {"tasks": limits.tasks, "cut_network": cut_network}


def _tmpfs_sizes(limits: CellLimits) -> dict[str, int]:
    return {"/tmp": limits.scratch_bytes, "/cell": limits.memory_bytes}
