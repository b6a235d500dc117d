"""The back ends: Docker, bubblewrap and Kubernetes.

Each one launches a sandbox that runs the bootstrap in `boot.py`, gives the server its stdin and stdout,
explains why it ended, and destroys it. Containers and pods carry the labels below, so that a server can
remove those that a dead server left. What locks a sandbox is in `isolation.py`, for all three. The other
files hold the life cycle, except `runtime.py`, which finds the interpreters that a bubblewrap cell is shown.
"""

OWNER_LABEL = "skillcell.owner"  # On containers and pods: the id of the home whose cell this is.
SERVER_LABEL = "skillcell.server"  # One start of one server.
DIAGNOSTIC_BYTES = 2000  # How much of a sandbox's own stderr is kept to explain its end.


def stderr_suffix(stderr: bytes) -> str:
    """The end of what a sandbox printed, as one printable line that can end a sentence."""
    text = "".join(c if c.isprintable() else " " for c in stderr[-DIAGNOSTIC_BYTES:].decode(errors="replace"))
    return f": {' '.join(text.split()).rstrip('.')}" if text.strip() else ""
