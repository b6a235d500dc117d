"""The back ends. Each starts a sandbox, hands over its stream, destroys it, and sweeps up orphans."""

OWNER_LABEL = "skillcell.owner"  # On containers and pods: the id of the home whose cell this is.
SERVER_LABEL = "skillcell.server"  # One start of one server.
DIAGNOSTIC_BYTES = 2000  # How much of a sandbox's own stderr is kept to explain its end.


def last_words(stderr: bytes) -> str:
    """The end of what a sandbox printed, as one printable line that can end a sentence."""
    text = "".join(c if c.isprintable() else " " for c in stderr[-DIAGNOSTIC_BYTES:].decode(errors="replace"))
    return f": {' '.join(text.split()).rstrip('.')}" if text.strip() else ""
