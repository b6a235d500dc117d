"""A cell's pod, and how the guest comes to be its first process.

A container's own stdout goes to the node's logs, and an exec session's does not. But what a session starts
is not process 1. So the session starts a courier, which hands its descriptors to process 1 and then only
keeps the session open.
"""

import secrets

from skillcell_runner.backend import IMAGE_PATH, MIB, UNUSED_USER_IDS, CellLimits
from skillcell_runner.backends.kubernetes.api import Document
from skillcell_runner.boot import BOOTSTRAP, PYTHON_FLAGS

_AWAIT_THE_COURIER = """\
import _socket, os
door = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
door.bind("\\0guest")
door.settimeout(120)
for number, received in enumerate(memoryview(door.recvmsg(1, 64)[1][0][2]).cast("i")):
    os.dup2(received, number)
    os.close(received)
door.close()
"""

_COURIER = """\
import _signal, _socket, ctypes, os, struct, time
if ctypes.CDLL(None).prctl(4, 0, 0, 0, 0):
    raise SystemExit("the courier cannot shield itself from the script")
door = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
while door.connect_ex("\\0guest"):
    time.sleep(0.01)
door.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", 0, 1, 2))])
os.closerange(0, 16)
_signal.pause()
"""

# The kubelet always sets the API's service variables, so they are dropped here.
_PYTHON = ["env", "-i", f"PATH={IMAGE_PATH}", "python3", *PYTHON_FLAGS]
COURIER_COMMAND = [*_PYTHON, "-S", "-c", _COURIER]
REQUESTED_CPUS, REQUESTED_MEMORY = 0.05, 64 * MIB  # A cell mostly waits for the browser.


def pod_spec(image: str, limits: CellLimits, deadline_seconds: int, runtime_class: str | None) -> Document:
    # A pod has no task limit of its own, and the rlimit counts by user, so each cell is a user of its own.
    user = UNUSED_USER_IDS + secrets.randbits(27)
    sizes = {"tmp": limits.scratch_bytes, "cell": limits.memory_bytes}
    container = {
        "name": "cell",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": [*_PYTHON, "-c", _AWAIT_THE_COURIER + BOOTSTRAP],
        "resources": {
            "requests": _resources(
                min(limits.cpus, REQUESTED_CPUS), min(limits.memory_bytes, REQUESTED_MEMORY)
            ),
            "limits": _resources(limits.cpus, limits.memory_bytes),
        },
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
        "containers": [container],
        "restartPolicy": "Never",
        "activeDeadlineSeconds": deadline_seconds,
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "hostname": "cell",
        "dnsPolicy": "None",
        "dnsConfig": {"nameservers": ["127.0.0.1"]},
        "runtimeClassName": runtime_class,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": user,
            "runAsGroup": user,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumes": [
            {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": str(size)}}
            for name, size in sizes.items()
        ],
    }


def _resources(cpus: float, memory_bytes: int) -> dict[str, str]:
    return {"cpu": f"{max(1, round(cpus * 1000))}m", "memory": str(memory_bytes)}
