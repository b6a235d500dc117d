"""Ports for a program that starts later or starts again, in the benchmarks and the tests."""

import errno
import socket

# Below the range from which the system serves port 0 and outgoing connections, and below NodePorts.
_PORTS = range(20_000, 30_000)


def reserve_port() -> int:
    """A loopback port with no listener, which no other caller gets while this process lives."""
    for port in _PORTS:
        # The UDP port of the same number is the claim: other processes see it, and TCP stays free.
        with socket.socket(type=socket.SOCK_DGRAM) as claim, socket.socket() as probe:
            try:
                claim.bind(("127.0.0.1", port))
                probe.bind(("127.0.0.1", port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    continue
                raise
            claim.detach()  # It stays open until the process ends.
            return port
    raise RuntimeError(f"Every port from {_PORTS[0]} to {_PORTS[-1]} is taken")
