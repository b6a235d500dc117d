"""A cell's pod, and how the guest comes to be its first process.

A container's own stdout goes to the node's logs, and an exec session's does not. But what a session starts
is not process 1. So the session starts a helper, which passes its descriptors to process 1 and then only
keeps the session open.
"""

from skillcell_runner.backend import IMAGE_PATH, MIB, CellLimits
from skillcell_runner.backends.isolation import locked_pod
from skillcell_runner.backends.kubernetes.api import Document
from skillcell_runner.boot import BOOTSTRAP, PYTHON_FLAGS

_RECEIVE_DESCRIPTORS = """\
import _socket, os
link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
link.bind("\\0guest")
link.settimeout(120)
for number, received in enumerate(memoryview(link.recvmsg(1, 64)[1][0][2]).cast("i")):
    os.dup2(received, number)
    os.close(received)
link.close()
"""

_SEND_DESCRIPTORS = """\
import _signal, _socket, ctypes, os, struct, time
if ctypes.CDLL(None).prctl(4, 0, 0, 0, 0):
    raise SystemExit("the exec session's process cannot make itself non-dumpable")
link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
while link.connect_ex("\\0guest"):
    time.sleep(0.01)
link.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", 0, 1, 2))])
os.closerange(0, 16)
_signal.pause()
"""

# The kubelet always sets the API's service variables, so they are dropped here.
_PYTHON = ["env", "-i", f"PATH={IMAGE_PATH}", "python3", *PYTHON_FLAGS]
HANDOFF_COMMAND = [*_PYTHON, "-S", "-c", _SEND_DESCRIPTORS]
REQUESTED_CPUS, REQUESTED_MEMORY = 0.05, 64 * MIB  # A cell mostly waits for the browser.


def pod_spec(image: str, limits: CellLimits, deadline_seconds: int, runtime_class: str | None) -> Document:
    requests = {
        "cpu": f"{max(1, round(min(limits.cpus, REQUESTED_CPUS) * 1000))}m",
        "memory": str(min(limits.memory_bytes, REQUESTED_MEMORY)),
    }
    container = {
        "name": "cell",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": [*_PYTHON, "-c", _RECEIVE_DESCRIPTORS + BOOTSTRAP],
        "resources": {"requests": requests},
    }
    return {
        "restartPolicy": "Never",
        "activeDeadlineSeconds": deadline_seconds,
        "terminationGracePeriodSeconds": 0,
        "hostname": "cell",
        "dnsPolicy": "None",
        "dnsConfig": {"nameservers": ["127.0.0.1"]},
        **locked_pod(container, limits, runtime_class),
    }
